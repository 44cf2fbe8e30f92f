"""`GridSearchCV` and `RandomizedSearchCV`."""

from collections.abc import Callable, Iterable, Mapping
from time import perf_counter
from typing import Any, ClassVar, Self

from sklearn import model_selection as original
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import indexable
from sklearn.utils.validation import check_is_fitted

from foldwise.devices import choose_gpu
from foldwise.dropins.call import COMMON, Call, with_device
from foldwise.dropins.cells import evaluate
from foldwise.dropins.checks import check_estimator, check_inputs, check_parameters, has_callbacks
from foldwise.dropins.known import defaults_of
from foldwise.dropins.route import Declined, Route
from foldwise.engine.plain import configured
from foldwise.engine.sweep import Setting
from foldwise.sklearn_private import _MultimetricScorer, _warn_or_raise_about_fit_failures

_OWN_SEARCHES = (original.GridSearchCV._run_search, original.RandomizedSearchCV._run_search)
_UNDERSTOOD = (*COMMON, "refit", "return_train_score", "param_grid", "param_distributions", "n_iter", "random_state")


def _taking_device(inherited: Callable[..., None]) -> Callable[..., None]:
    def __init__(self: Any, *args: Any, device: str = "auto", **kwargs: Any) -> None:
        inherited(self, *args, **kwargs)
        self.device = device

    __init__.__signature__ = with_device(inherited)  # type: ignore[attr-defined]  # which `get_params` reads
    return __init__


class _SweptSearch(BaseEstimator):
    """Replaces how a search gets its scores. All else is inherited."""

    _original: ClassVar[type]

    @property
    def route(self) -> Route:
        """Which fits a sweep served, and which scikit-learn made and why."""
        check_is_fitted(self)
        return self._route

    def _space(self) -> Any:
        """The grid or the distributions, as given."""
        raise NotImplementedError

    def _settings(self) -> Iterable[Setting]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every setting, and refit the best. `params` holds `groups` and the estimator's fit parameters."""
        try:
            self._check_understood(y, params)
            return self._fit_on_sweeps(*indexable(X, y, params.get("groups")))
        except Declined as why:
            route = Route.handed_over(why).announce(self.verbose)
        super().fit(X, y, **params)
        self._route = route
        return self

    def _check_understood(self, y: Any, params: Mapping[str, Any]) -> None:
        self._validate_params()
        choose_gpu(self.device)  # an absent one is an error, whichever path the search takes
        if type(self)._run_search not in _OWN_SEARCHES or has_callbacks(self):
            raise Declined("the search has callbacks, or its own way to choose settings")
        inherited = {name: getattr(self, name) for name in defaults_of(self._original)}
        check_parameters(self._original, inherited, _UNDERSTOOD)
        grids = self._space() if isinstance(self._space(), list) else [self._space()]
        check_estimator(self.estimator, {name for grid in grids if isinstance(grid, Mapping) for name in grid})
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        check_inputs(self.estimator, y, self._get_scorers()[0], fit_params)

    def _fit_on_sweeps(self, X: Any, y: Any, groups: Any) -> Self:
        scorer, metric = self._get_scorers()
        settings, splits = list(self._settings()), self._splits(X, y, groups)
        if self.verbose > 0:
            fits = len(settings) * len(splits)
            print(f"Fitting {len(splits)} folds for each of {len(settings)} candidates, totalling {fits} fits")
        if not (settings and splits):
            raise ValueError("No fits were performed. Was the CV iterator empty? Were there no candidates?")
        cells, route = evaluate(Call.of(self, X, y, scorer, train_scores=self.return_train_score), settings, splits)
        _warn_or_raise_about_fit_failures(cells, self.error_score)
        results = self._format_results(settings, len(splits), cells)

        self.multimetric_ = isinstance(scorer, _MultimetricScorer)
        if self.refit or not self.multimetric_:
            self._choose(results, metric)
        if self.refit:
            self._refit(X, y)
        self.scorer_ = scorer._scorers if self.multimetric_ else scorer
        self.cv_results_, self._route = results, route
        return self

    def _splits(self, X: Any, y: Any, groups: Any) -> list[Any]:
        cv = original.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        self.n_splits_ = cv.get_n_splits(X, y, groups=groups)
        splits = list(cv.split(X, y, groups=groups))
        if len(splits) != self.n_splits_:  # which scikit-learn refuses in its own words
            raise Declined("the splitter miscounts its splits")
        return splits

    def _choose(self, results: dict[str, Any], metric: str) -> None:
        self.best_index_ = best = self._select_best_index(self.refit, metric, results)
        self.best_params_ = results["params"][best]
        if not callable(self.refit):
            self.best_score_ = results[f"mean_test_{metric}"][best]

    def _refit(self, X: Any, y: Any) -> None:
        self.best_estimator_, start = configured(self.estimator, self.best_params_), perf_counter()
        self.best_estimator_.fit(X, y)
        self.refit_time_ = perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


class GridSearchCV(_SweptSearch, original.GridSearchCV):
    """scikit-learn's `GridSearchCV`, with the work that its fits have in common done once.

    It takes the same parameters and has the same attributes, and one more of each.

    Parameters
    ----------
    device : str
        "cuda" or "cuda:N" runs the SVM and kNN sweeps on a GPU. "auto" and "cpu" keep them on the CPU.

    Attributes
    ----------
    route : Route
        Which fits a sweep served, and which scikit-learn made and why.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> search = GridSearchCV(SVC(), {"C": [0.1, 1], "kernel": ["rbf", "sigmoid"]}).fit(*load_iris(return_X_y=True))
    >>> search.best_estimator_
    SVC(C=1)
    >>> print(search.route)
    10 fits by scikit-learn (kernel='sigmoid' has no fast sweep); 10 fits by svm sweep
    """

    _original = original.GridSearchCV
    __init__ = _taking_device(original.GridSearchCV.__init__)

    def _space(self) -> Any:
        return self.param_grid

    def _settings(self) -> Iterable[Setting]:
        return original.ParameterGrid(self.param_grid)


class RandomizedSearchCV(_SweptSearch, original.RandomizedSearchCV):
    """scikit-learn's `RandomizedSearchCV`, which draws the same settings, and has `route` as `GridSearchCV` does."""

    _original = original.RandomizedSearchCV
    __init__ = _taking_device(original.RandomizedSearchCV.__init__)

    def _space(self) -> Any:
        return self.param_distributions

    def _settings(self) -> Iterable[Setting]:
        return original.ParameterSampler(self.param_distributions, self.n_iter, random_state=self.random_state)

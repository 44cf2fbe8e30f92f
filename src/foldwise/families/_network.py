"""What the estimators that PyTorch trains have in common: all but their layers."""

from __future__ import annotations  # so that signatures can be read without what TYPE_CHECKING imports

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from foldwise.arrays import Array, Matrix, dense
from foldwise.families._estimator import ProbabilityMixin, SolverClassifier, SolverEstimator, SolverRegressor
from foldwise.families._weights import by_class
from foldwise.sklearn_private import Interval, StrOptions
from foldwise.solvers.networks.design import Block, Design, Head, dense_blocks
from foldwise.solvers.networks.member import Member, Outcome, Stream, Validation
from foldwise.solvers.networks.network import Network, require_torch
from foldwise.solvers.networks.sample import Sample
from foldwise.solvers.networks.unit import Unit
from foldwise.workers import Workers, open_workers

if TYPE_CHECKING:
    from torch import nn

DIVERGED = "The network diverged: its weights are no longer finite. Scale the columns or lower learning_rate_init."


class Watched(NamedTuple):
    """Rows that are scored after every epoch."""

    X: Array
    y: Array
    weights: Array | None = None


class NetworkEstimator(SolverEstimator):
    model_: Network

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "hidden_layer_sizes": ["array-like", Interval(Integral, 1, None, closed="left")],
        "batch_norm": ["boolean"],
        "dropout": [Interval(Real, 0, 1, closed="left")],
        "alpha": ["array-like", Interval(Real, 0, None, closed="left")],
        "batch_size": [StrOptions({"auto", "full"}), Interval(Integral, 1, None, closed="left")],
        "learning_rate_init": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "early_stopping": ["boolean"],
        "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
        "n_iter_no_change": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
        "device": [str],
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Fit to `X` of shape (rows, columns) and `y` of shape (rows,). A row of weight 2 counts twice in the loss.

        `X_val` and `y_val` are scored after every epoch. They shape the model only with `early_stopping`,
        where they take the place of `validation_fraction`.
        """
        X, y, weights = self._training_rows(X, y, sample_weight)
        watched = self._read_validation(X_val, y_val)
        sample, held_out = self.samples(X, y, getattr(self, "classes_", None), watched, weights)
        with open_workers(1) as workers:
            self.model_, outcome = self._train(self.member(sample, held_out, keep_losses=True), workers)
        self.n_iter_ = len(outcome.losses)
        self.loss_curve_ = outcome.losses
        self.validation_loss_curve_ = outcome.validation_losses or None
        self.validation_scores_ = outcome.validation_scores or None
        return self

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Network:
        samples = self.samples(X, y, getattr(self, "classes_", None), weights=weights)
        return self._train(self.member(*samples), workers)[0]

    def to_torch(self) -> nn.Sequential:
        """A copy of the fitted network as plain `torch.nn` layers, in evaluation mode.

        It maps float32 rows of shape (rows, columns) to logits, in the order of `classes_`, or to a column of
        predicted numbers.
        """
        check_is_fitted(self)
        require_torch()
        from foldwise.solvers.networks.export import to_module

        return to_module(self.model_)

    def samples(
        self,
        X: Matrix,
        y: Array,
        labels: Array | None = None,
        watched: Watched | None = None,
        weights: Array | None = None,
    ) -> tuple[Sample, Sample | None]:
        """The rows to train on, and those to score after every epoch."""
        unit, class_weights = self._read_target(y, labels, weights)
        sample = _sample(dense(X), y, weights, unit, class_weights)
        if watched:
            return sample, _sample(*watched, unit, class_weights)
        if not self.early_stopping:
            return sample, None
        strata = np.zeros(len(y)) if unit else y
        held = _stratified_share(strata, self.validation_fraction, Stream.VALIDATION.of(seed_of(self.random_state)))
        return sample[np.flatnonzero(~held)], sample[np.flatnonzero(held)]

    def member(self, sample: Sample, held_out: Sample | None = None, *, keep_losses: bool = False) -> Member:
        """The training that the parameters describe."""
        design = self._design(sample)
        named = {"auto": 200, "full": len(sample)}
        batch_size = min(named.get(self.batch_size) or int(self.batch_size), len(sample))
        if self.batch_norm and batch_size < 2:
            raise ValueError("Batch norm needs more than one row; raise batch_size or set batch_norm=False.")
        patience = self.n_iter_no_change if self.early_stopping else None
        # scikit-learn divides alpha by a batch's weight, and sets it against half of the squared error.
        divisor = batch_size * sample.mean_weight / (2 if design.is_regression else 1)
        return Member(
            design=design,
            sample=sample,
            epochs=(int(self.max_iter),),
            batch_size=batch_size,
            learning_rate=float(self.learning_rate_init),
            decays=tuple(alpha / divisor for alpha in _alpha_by_layer(self.alpha, len(design.blocks))),
            seed=seed_of(self.random_state),
            validation=None if held_out is None else Validation(held_out, patience, self.tol),
            keep_losses=keep_losses,
        )

    def _read_target(self, y: Array, labels: Array | None, weights: Array | None) -> tuple[Unit | None, Array | None]:
        """The unit of a continuous target, or else each class's weight."""
        raise NotImplementedError

    def _design(self, sample: Sample) -> Design:
        raise NotImplementedError

    def _coded_like_training(self, y: Array) -> Array:
        raise NotImplementedError

    def _blocks(self, columns: int, outputs: int) -> tuple[Block, ...]:
        hidden = checked_sizes(self.hidden_layer_sizes)
        return dense_blocks(columns, hidden, outputs, norm=bool(self.batch_norm), dropout=float(self.dropout))

    def _train(self, member: Member, workers: Workers) -> tuple[Network, Outcome]:
        (outcome,) = train_members([member], workers, self.device)
        if self.max_iter not in outcome.networks:
            raise ValueError(DIVERGED)
        return outcome.networks[self.max_iter], outcome

    def _read_validation(self, X: Any, y: Any) -> Watched | None:
        if X is None and y is None:
            return None
        if X is None or y is None:
            raise ValueError("Give both X_val and y_val, or neither.")
        X, y = validate_data(self, X, reset=False, **self._input_rules()), column_or_1d(y)
        check_consistent_length(X, y)
        return Watched(X, self._coded_like_training(y))


class NetworkClassifier(ProbabilityMixin, NetworkEstimator, SolverClassifier):
    _parameter_constraints: ClassVar[dict[str, Any]] = NetworkEstimator._parameter_constraints | {
        "class_weight": [dict, StrOptions({"balanced"}), None]
    }

    def _read_target(self, y: Array, labels: Array | None, weights: Array | None) -> tuple[None, Array]:
        if y.max() < 1:
            raise ValueError("A network needs more than one class in its training rows.")
        return None, by_class(self.class_weight, y, labels, weights)

    def _design(self, sample: Sample) -> Design:
        classes = int(sample.y.max()) + 1
        return Design(self._blocks(sample.X.shape[1], classes), classes)

    def _coded_like_training(self, y: Array) -> Array:
        if unknown := set(y.tolist()) - set(self.classes_.tolist()):
            raise ValueError(f"y_val holds labels that y lacks: {sorted(unknown, key=str)}.")
        return np.searchsorted(self.classes_, y)


class NetworkRegressor(NetworkEstimator, SolverRegressor):
    def _read_target(self, y: Array, labels: Array | None, weights: Array | None) -> tuple[Unit, None]:
        return Unit.of(y, weights), None

    def _design(self, sample: Sample) -> Design:
        return Design(self._blocks(sample.X.shape[1], 1), classes=0, head=Head(loss="squared-error"))

    def _coded_like_training(self, y: Array) -> Array:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y_val")


def _sample(X: Array, y: Array, weights: Array | None, unit: Unit | None, class_weights: Array | None) -> Sample:
    weights = np.ones(len(y)) if weights is None else weights
    in_loss = weights if class_weights is None else weights * class_weights[y]
    return Sample(X, unit.standardise(y) if unit else y, in_loss, unit, float(weights.mean()))


def train_members(members: Sequence[Member], workers: Workers, device: str = "auto") -> list[Outcome]:
    """`train`, with PyTorch imported only now."""
    require_torch()
    from foldwise.solvers.networks.train import train

    return train(members, workers, device)


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def checked_sizes(hidden_layer_sizes: Any) -> tuple[int, ...]:
    sizes = tuple(np.atleast_1d(hidden_layer_sizes).tolist())
    if not all(map(is_count, sizes)):
        raise ValueError(f"hidden_layer_sizes must hold positive integers, not {hidden_layer_sizes!r}.")
    return sizes


def is_count(value: Any) -> bool:
    return isinstance(value, int | np.integer) and bool(value > 0)


def _alpha_by_layer(alpha: Any, layers: int) -> list[float]:
    if np.ndim(alpha) == 0:
        return [float(alpha)] * layers
    alphas = [float(each) for each in alpha]
    if len(alphas) not in (layers - 1, layers) or not all(each >= 0 for each in alphas):
        raise ValueError(
            f"alpha must be one number, or one for each of the {layers - 1} hidden layers and optionally one "
            f"for the output layer, none of them negative; got {alpha!r}."
        )
    return [*alphas, 0.0][:layers]


def _stratified_share(y: Array, share: float, random: np.random.Generator) -> Array:
    """A mask of about `share` of each class, which never takes a class's last row."""
    held = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = random.permutation(np.flatnonzero(y == label))
        held[rows[: min(max(1, round(share * len(rows))), len(rows) - 1)]] = True
    if not held.any():
        raise ValueError("There is no row to spare for early stopping; set early_stopping=False.")
    return held

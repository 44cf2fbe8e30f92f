"""A pytest plugin that puts foldwise's names in place of scikit-learn's before its tests import them."""

from sklearn import model_selection

import foldwise

NAMES = (
    "GridSearchCV",
    "RandomizedSearchCV",
    "cross_val_score",
    "cross_validate",
    "validation_curve",
    "learning_curve",
)

for name, drop_in in [(name, getattr(foldwise, name)) for name in NAMES]:
    setattr(model_selection, name, drop_in)

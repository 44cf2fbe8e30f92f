"""What is being predicted and how it is judged: the target, the metric and the folds. All of it is immutable."""

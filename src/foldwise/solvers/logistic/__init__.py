"""L2-penalised logistic regression along a path of C."""

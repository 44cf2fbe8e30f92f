"""The study of every family under nested cross-validation. `tune` is the same study of one family."""

"""Fix the folds, plan the tasks, run them and store their results."""

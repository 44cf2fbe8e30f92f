"""Linear models that score each class on its own."""

from dataclasses import replace

from foldwise.solvers.linear import Linear


def against_the_others(model: Linear) -> Linear:
    """The same labels and probabilities, with each class's score measured from the mean of all the classes'.

    A likelihood or a nearness holds a part that every class shares, such as a text's length. A ranking metric reads
    one class's score down the rows, and would be ordered by that part.
    """
    weights = model.weights - model.weights.mean(axis=1, keepdims=True)
    return replace(model, weights=weights, intercepts=model.intercepts - model.intercepts.mean())

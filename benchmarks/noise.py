"""Scores on noise, where the truth is known: `python -m benchmarks.noise [SEEDS]`.

It gives the default winner's score for classes and for numbers, and how the permutation test's p is spread.
"""

import sys
from collections.abc import Sequence

import numpy as np
from scipy.stats import sem

import foldwise
from foldwise.arrays import Array

PERMUTATIONS = 19


def scores_on_noise(seeds: int, models: Sequence[str] | None, *, numbers: bool = False, **options) -> Array:
    """For each seed: the winner's score, the leaderboard's top score, and whether the baseline was said to lose."""
    found = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(100, 300)), rng.normal(size=100) if numbers else np.arange(100) % 2
        summary = foldwise.compare(X, y, models=models, seed=seed, **options).summary()
        found.append([summary["winner"]["score"], summary["leaderboard"][0]["score"], summary["baseline"]["beaten"]])
    return np.array(found)


def p_on_noise(seed: int) -> float:
    X, y = np.random.default_rng(seed).normal(size=(60, 5)), np.arange(60) % 2
    options = {"metric": "auc", "cv": "holdout:0.5", "permutations": PERMUTATIONS, "seed": seed, "jobs": 1}
    return foldwise.compare(X, y, models="lda,naive-bayes,ensemble", **options).summary()["permutations"]["p"]


def main(seeds: int) -> None:
    for target, numbers in (("Classes", False), ("Numbers", True)):
        winner, top, beaten = scores_on_noise(seeds, None, numbers=numbers, repeats=1, jobs=1).T
        print(
            f"{target}: the winner scores {winner.mean():.3f} ± {sem(winner):.3f}, and the top {top.mean():.3f}. "
            f"The baseline was said to be beaten in {beaten.sum():.0f} of {seeds} seeds.",
            flush=True,
        )
    p = np.array([p_on_noise(seed) for seed in range(2 * seeds)])
    shares = ", ".join(f"{level:g} in {np.mean(p <= level + 1e-9):.0%}" for level in (0.05, 0.25, 0.5, 0.75))
    print(f"Of {len(p)} permutation tests, p is at most {shares}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)

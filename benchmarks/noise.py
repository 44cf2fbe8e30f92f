"""The winner's score on wide noise, where 0.5 is the truth: `python -m benchmarks.noise [FAMILY ...]`."""

import sys
from collections.abc import Sequence

import numpy as np
from scipy.stats import sem

import foldwise
from foldwise.arrays import Array


def scores_on_noise(seeds: int, models: Sequence[str] | None, **options) -> Array:
    """For each seed: the winner's score, the leaderboard's top score, and whether the baseline was said to lose."""
    found = []
    for seed in range(seeds):
        X, y = np.random.default_rng(seed).normal(size=(100, 300)), np.arange(100) % 2
        summary = foldwise.compare(X, y, models=models, seed=seed, **options).summary()
        found.append([summary["winner"]["score"], summary["leaderboard"][0]["score"], summary["baseline"]["beaten"]])
    return np.array(found)


if __name__ == "__main__":
    winner, top, beaten = scores_on_noise(50, sys.argv[1:] or None, jobs=1).T
    print(f"Winner's score {winner.mean():.3f} ± {sem(winner):.3f}, top score {top.mean():.3f} ± {sem(top):.3f}.")
    print(f"The baseline was said to be beaten in {beaten.sum():.0f} of {len(beaten)} seeds.")

"""The nearest-neighbour search on a GPU."""

import numpy as np

from foldwise.arrays import Array
from foldwise.solvers.gpu import Resident, in_batches, turn, upload
from foldwise.solvers.pairwise import Space
from foldwise.workers import Workers


def search(known: Array, X: Array, k: int, workers: Workers, device: str) -> tuple[Array, Array]:
    """As `Index.over(known).search`, apart from the order of equal distances."""
    space = Space(True, known.mean(axis=0, dtype=np.float64), np.float64)

    def search_part(part: slice) -> tuple[Array, Array]:
        queries = space(X[part])
        found = resident.measure(queries).topk(k, largest=False).indices
        # A product leaves a row's distance to its copy a little over 0, and a vote by distance needs the 0.
        gaps = resident.rows[found].sub_(upload(queries.rows, device)[:, None])
        distances, order = gaps.square_().sum(2).sort(dim=1, stable=True)
        return found.gather(1, order).numpy(force=True), distances.numpy(force=True)

    with turn:
        resident = Resident(space(known), device)
        size = resident.batch_rows(16 + 8 * k * known.shape[1] // len(known))
        found, distances = zip(*in_batches(search_part, len(X), size, workers), strict=True)
    return np.vstack(found), np.vstack(distances)

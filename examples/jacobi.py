# SPDX-License-Identifier: MIT
"""Heat along a rod, with NumPy and shmem4py: oshrun -n 4 python3 examples/jacobi.py"""

import numpy as np
from numpy.typing import NDArray
from shmem4py import shmem

CELLS = 8  # on each PE, between two that mirror its neighbours' ends
TOLERANCE = 1e-9


def relax(rod: NDArray[np.float64], me: int, npes: int) -> float:
    """Average each cell's neighbours, pass the ends on, and return the largest change."""
    new = (rod[:-2] + rod[2:]) / 2
    change = float(np.abs(new - rod[1:-1]).max())
    rod[1:-1] = new
    shmem.barrier_all()  # the neighbours have read their mirrors
    if me > 0:
        shmem.put(rod[-1:], new[:1], me - 1)
    if me < npes - 1:
        shmem.put(rod[:1], new[-1:], me + 1)
    shmem.barrier_all()
    return change


def main() -> None:
    """Hold the ends at 0 and 1 until the rod settles, which it does on a straight line."""
    me, npes = shmem.my_pe(), shmem.n_pes()
    rod = shmem.zeros(CELLS + 2, dtype=np.float64)  # a NumPy array in the symmetric heap
    change = shmem.ones(1, dtype=np.float64)
    if me == npes - 1:
        rod[-1] = 1

    while change[0] > TOLERANCE:
        change[0] = relax(rod, me, npes)
        shmem.max_reduce(change, change)

    print(f"PE {me}: from {rod[1]:.3f} to {rod[-2]:.3f}")
    shmem.free(change)
    shmem.free(rod)


if __name__ == "__main__":
    main()

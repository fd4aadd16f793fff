"""The problems of networks.cl."""

import functools

import numpy as np

from workloads.assorted.cases import LocalBytes, case, integers, reals
from workloads.classic_kernels import Problem

FILE = "assorted/networks.cl"


def _by_rows(rows, expected, tolerance=0.0, more=()) -> Problem:
    return Problem((np.zeros_like(rows), rows, *more), (256 * len(rows),), (256,), lambda: [expected()], tolerance)


@case(FILE)
def bitonic_sort() -> Problem:
    rows = integers(2**31, np.int32, 512, 256)
    return _by_rows(rows, lambda: np.sort(rows), more=[LocalBytes(4 * 256)])


@case(FILE)
def fft() -> Problem:
    rows = reals(512, 1024, low=-1)
    return _by_rows(rows, lambda: np.fft.fft(rows.astype(float).view(complex)).view(float), 1e-5)


@case(FILE)
def tree_scan() -> Problem:
    rows = integers(1000, np.int32, 1024, 512)
    return _by_rows(rows, lambda: rows.cumsum(axis=1) - rows)


@case(FILE)
def hadamard() -> Problem:
    rows = reals(1024, 512, low=-1)
    return _by_rows(rows, lambda: rows @ functools.reduce(np.kron, [np.array([[1.0, 1], [1, -1]])] * 9), 1e-5)


@case(FILE, held_out=True)
def odd_even_sort() -> Problem:
    rows = reals(64, 256)
    return _by_rows(rows, lambda: np.sort(rows))

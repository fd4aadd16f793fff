"""The problems of numerics.cl."""

import zlib

import numpy as np

from workloads.assorted.cases import case, integers, ints, reals
from workloads.classic_kernels import Problem

FILE = "assorted/numerics.cl"


@case(FILE)
def monte_carlo() -> Problem:
    n, paths = 8192, 64

    def expected():
        draws = np.arange(1, 2 * paths + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        z = np.add.outer(np.arange(n, dtype=np.uint64) * 1000003, draws)
        z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        uniform = (((z ^ z >> 27) * np.uint64(0x94D049BB133111EB) >> 40) + 1) / 2**24
        normal = np.sqrt(-2 * np.log(uniform[:, ::2])) * np.cos(2 * np.pi * uniform[:, 1::2])
        return [np.maximum(100 * np.exp(0.03 + 0.2 * normal) - 105, 0).mean(axis=1)]

    return Problem((np.zeros(n, np.float32), *ints(paths)), (n,), (64,), expected, 1e-5)


@case(FILE)
def double_series() -> Problem:
    x, k = reals(8192, high=5).astype(float), np.arange(1, 17)[:, None]

    def expected():
        return [(np.sin(k * x) * np.exp(-0.1 * k * x) + np.cos(k * x) * np.log(x + k) / (x + k) ** 1.5).sum(axis=0)]

    return Problem((np.zeros_like(x), x, *ints(len(k))), x.shape, (64,), expected, 1e-13)


@case(FILE)
def counter_random() -> Problem:
    n, low = 1 << 19, 2**32 - 1

    def expected():
        x, y, z, w = np.arange(n, dtype=np.uint64), *np.uint64([1, 2, 3])
        for turn in range(10):
            first, second, key = z * 0xCD9E8D57, x * 0xD2511F53, 7 + turn * 0x9E3779B9 & low
            x, y, z, w = first >> 32 ^ y ^ key, first & low, second >> 32 ^ w, second & low
        return [np.stack([x, y, z, w], axis=1)]

    return Problem((np.zeros((n, 4), np.uint32), np.uint32(7)), (n,), (256,), expected)


@case(FILE)
def nearest_centre() -> Problem:
    points, centres = reals(1 << 15, 8), reals(16, 8, seed=1)

    def expected():
        return [((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)]

    arguments = np.zeros(len(points), np.int32), points, centres, *ints(*centres.shape)
    return Problem(arguments, (len(points),), (128,), expected, outliers=1e-4)  # Rounding decides a near tie.


@case(FILE)
def neighbours() -> Problem:
    points, others = reals(2048, 2), reals(1024, 2, seed=1)

    def expected():
        return [np.partition(np.abs(points.view(np.complex64) - others.view(np.complex64).T), 7)[:, 7]]

    return Problem((np.zeros(2048, np.float32), points, others, *ints(1024)), (2048,), (64,), expected, 1e-5)


@case(FILE, held_out=True)
def binary_search() -> Problem:
    ordered, sought = np.sort(reals(50_000)), reals(1 << 16, seed=1)
    arguments = np.zeros(len(sought), np.int32), ordered, sought, *ints(len(ordered))
    return Problem(arguments, sought.shape, (256,), lambda: [np.searchsorted(ordered, sought)])


@case(FILE, held_out=True)
def checksums() -> Problem:
    records = integers(256, np.uint8, 8192, 200)
    table = np.uint32([zlib.crc32(bytes([byte]), 2**32 - 1) ^ 2**32 - 1 for byte in range(256)])
    arguments = np.zeros(len(records), np.uint32), records, table, *ints(200)
    return Problem(arguments, (len(records),), (64,), lambda: [np.array(list(map(zlib.crc32, records)))])


@case(FILE, held_out=True)
def ray_depth() -> Problem:
    side, spheres = 384, reals(32, 4) * np.float32([8, 8, 4, 0.7]) + np.float32([-4, -4, 8, 0.2])

    def expected():
        y, x = np.indices((side, side)) / side - 0.5
        rays = np.stack([x, y, np.ones_like(x)], axis=2) / np.sqrt(x * x + y * y + 1)[..., None]
        along = rays @ spheres[:, :3].T
        inside = along**2 - (spheres[:, :3] ** 2).sum(axis=1) + spheres[:, 3] ** 2
        return [np.where(inside > 0, along - np.sqrt(np.abs(inside)), 20).min(axis=2)]

    arguments = np.zeros((side, side), np.float32), spheres, *ints(len(spheres), side)
    return Problem(arguments, (side, side), (8, 8), expected, 1e-3, outliers=1e-3)  # A ray may graze a sphere.


@case(FILE, held_out=True)
def oscillators() -> Problem:
    starts = reals(8192, 2).astype(float)

    def swing(state):
        return np.stack([state[1], (1 - state[0] ** 2) * state[1] - state[0]])

    def expected():
        state = starts.T
        for _ in range(100):
            c = swing(state + 0.01 * (b := swing(state + 0.01 * (a := swing(state)))))
            state = state + 0.02 / 6 * (a + 2 * (b + c) + swing(state + 0.02 * c))
        return [state.T]

    return Problem((np.zeros_like(starts), starts, *ints(100)), (len(starts),), (64,), expected, 1e-12)

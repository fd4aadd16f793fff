"""The problems of images.cl."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workloads.assorted.cases import case, integers, ints, reals
from workloads.classic_kernels import Problem

FILE = "assorted/images.cl"


def _filter(image, group, expected, tolerance=0.0, more=()) -> Problem:
    arguments = np.zeros_like(image), image, *ints(*image.shape[::-1], *more)
    return Problem(arguments, image.shape[::-1], group, lambda: [expected()], tolerance)


def _windows(image, side, mode="edge"):
    return sliding_window_view(np.pad(image, side // 2, mode), (side, side))


@case(FILE)
def median() -> Problem:
    image = integers(256, np.uint8, 768, 1024)
    return _filter(image, (16, 16), lambda: np.median(_windows(image, 3), axis=(2, 3)))


@case(FILE)
def wide_median() -> Problem:
    image = integers(256, np.uint8, 128, 256)
    return _filter(image, (16, 16), lambda: np.median(_windows(image, 5), axis=(2, 3)))


@case(FILE)
def wrapped_heat() -> Problem:
    heat = reals(1008, 1200)
    steps = [(step, axis) for step in (-1, 1) for axis in (0, 1)]
    return _filter(heat, (16, 16), lambda: 0.6 * heat + 0.1 * sum(np.roll(heat, *each) for each in steps), 1e-6)


@case(FILE)
def sobel() -> Problem:
    image, weights = reals(1000, 1200), np.outer([1, 2, 1], [-1, 0, 1])

    def expected():
        windows = sliding_window_view(image, (3, 3))
        return np.pad(np.hypot(*(np.einsum("yxij,ij->yx", windows, each) for each in (weights, weights.T))), 1)

    return _filter(image, (8, 8), expected, 1e-5)


@case(FILE)
def tiled_blur() -> Problem:
    image = reals(600, 800)
    return _filter(image, (8, 8), lambda: _windows(image, 5).mean(axis=(2, 3)), 1e-5)


@case(FILE)
def sepia() -> Problem:
    pixels = integers(256, np.uint8, 1 << 20, 4)
    tones = np.array([[0.393, 0.769, 0.189, 0], [0.349, 0.686, 0.168, 0], [0.272, 0.534, 0.131, 0], [0, 0, 0, 1]])
    arguments = np.zeros_like(pixels), pixels
    return Problem(arguments, (len(pixels),), (256,), lambda: [(pixels @ tones.T).clip(0, 255)], 0.501 / 255)


@case(FILE, held_out=True)
def bilateral() -> Problem:
    image = reals(320, 400)

    def expected():
        windows, squares = _windows(image, 5), np.arange(-2, 3) ** 2
        weights = np.exp(-0.1 * np.add.outer(squares, squares) - 8 * (windows - image[..., None, None]) ** 2)
        return (weights * windows).sum(axis=(2, 3)) / weights.sum(axis=(2, 3))

    return _filter(image, (8, 8), expected, 1e-5, more=[2])


@case(FILE, held_out=True)
def life() -> Problem:
    cells = integers(2, np.uint8, 768, 1024)

    def expected():
        around = _windows(cells, 3, "wrap").sum(axis=(2, 3)) - cells
        return (around == 3) | (around == 2) & cells

    return _filter(cells, (16, 16), expected)


@case(FILE, held_out=True)
def laplacian_3d() -> Problem:
    field = reals(104, 104, 104)

    def expected():
        around = sum(np.roll(np.pad(field, 1), step, axis) for step in (-1, 1) for axis in range(3))
        return [around[1:-1, 1:-1, 1:-1] - 6 * field]

    return Problem((np.zeros_like(field), field, *ints(104)), field.shape, (8, 8, 4), expected, 1e-5)


@case(FILE, held_out=True)
def block_dct() -> Problem:
    image, basis = reals(768, 1024), np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8).astype(np.float32)

    def expected():
        blocks = image.reshape(96, 8, 128, 8).swapaxes(1, 2)
        return [(basis @ blocks @ basis.T).swapaxes(1, 2).reshape(image.shape)]

    return Problem((np.zeros_like(image), image, basis, *ints(1024)), (1024, 768), (8, 8), expected, 1e-5)


@case(FILE, held_out=True)
def erosion() -> Problem:
    image = integers(256, np.uint8, 512, 640)
    return _filter(image, (16, 16), lambda: _windows(image, 5).min(axis=(2, 3)), more=[2])


@case(FILE, held_out=True)
def planes_to_rgb() -> Problem:
    planes = integers(256, np.uint8, 1080, 1280)

    def expected():
        u, v = (planes[720:, first::2].repeat(2, axis=0).repeat(2, axis=1).astype(int) - 128 for first in (0, 1))
        luma = 298 * (planes[:720].astype(int) - 16) + 128
        return [(np.stack([luma + 409 * v, luma - 100 * u - 208 * v, luma + 516 * u], axis=2) >> 8).clip(0, 255)]

    return Problem((np.zeros((720, 1280, 3), np.uint8), planes, *ints(1280, 720)), (1280, 720), (32, 8), expected)

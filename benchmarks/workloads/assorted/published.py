"""Problems for kernels of the corpus."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workloads.assorted.cases import LocalBytes, case, integers, ints, reals
from workloads.classic_kernels import Problem

SILX = "silx/resources/opencl"


@case(f"{SILX}/sift/convolution.cl", outputs=(1,))
def horizontal_convolution() -> Problem:
    image, weights = reals(512, 640), reals(15)

    def expected():
        return [sliding_window_view(np.pad(image, ((0, 0), (7, 7)), "symmetric"), 15, axis=1) @ weights[::-1]]

    return Problem((image, np.zeros_like(image), weights, *ints(15, 640, 512)), (640, 512), (128, 1), expected, 1e-5)


@case(f"{SILX}/sift/transform.cl", outputs=(1,))
def transform() -> Problem:
    image, matrix, offset = reals(1024, 1024), np.float32([0.875, 0.25, -0.25, 0.875]), np.float32([2.5, 200.25])

    def expected():
        places = np.tensordot(matrix.reshape(2, 2), np.indices((640, 768)), 1) + offset[:, None, None]
        (y, x), (down, across) = places.astype(int), places % 1
        upper, lower = ((1 - across) * image[row, x] + across * image[row, x + 1] for row in (y, y + 1))
        return [(1 - down) * upper + down * lower]

    arguments = image, np.zeros((640, 768), np.float32), matrix, offset, *ints(1024, 1024, 768, 640)
    return Problem((*arguments, np.float32(0), *ints(1)), (768, 640), (32, 4), expected, 1e-5)


@case(f"{SILX}/image/max_min.cl", outputs=(1,))
def max_min_reduction_stage1() -> Problem:
    values = reals(32, 256, 256)
    values[0, 0] = 0.5  # Every group starts from these.

    def expected():
        return [np.stack([values.max(axis=(0, 2)), values.min(axis=(0, 2))], axis=1)]

    arguments = values, np.zeros((256, 2), np.float32), *ints(values.size), LocalBytes(8 * 256)
    return Problem(arguments, (256 * 256,), (256,), expected)


@case("pyFAI/resources/openCL/bitonic.cl")
def bsort_all() -> Problem:
    rows = reals(128, 1024)
    signs = np.tile([[1], [-1]], (64, 1))  # Every other group sorts downwards.
    return Problem((rows.copy(), LocalBytes(4 * 1024)), (128 * 128,), (128,), lambda: [signs * np.sort(signs * rows)])


@case("gputools/convolve/kernels/convolve.cl", outputs=(2,))
def convolve2d_buf() -> Problem:
    image, weights = reals(384, 512), reals(5, 5)

    def expected():
        return [np.einsum("yxij,ij->yx", sliding_window_view(np.pad(image, 2), (5, 5)), weights[::-1, ::-1])]

    return Problem((image, weights, np.zeros_like(image), *ints(5, 5)), (512, 384), (16, 16), expected, 1e-5)


@case(f"{SILX}/linalg.cl", outputs=(1,))
def kern_gradient2D() -> Problem:
    image = reals(768, 1024)

    def expected():
        return [np.stack([np.diff(image, axis=axis, append=image.take([-1], axis)) for axis in (0, 1)], axis=2)]

    return Problem((image, np.zeros((768, 1024, 2), np.float32), *ints(1024, 768)), (1024, 768), (32, 8), expected)


@case(f"{SILX}/sift/preprocess.cl", outputs=(1,))
def rgb_to_float() -> Problem:
    pixels = integers(256, np.uint8, 1024, 1024, 3)
    arguments = pixels, np.zeros((1024, 1024), np.float32), *ints(1024, 1024)
    return Problem(arguments, (1024, 1024), (128, 1), lambda: [pixels @ [0.299, 0.587, 0.114]], 1e-6)

"""The problems of tensors.cl and collectives.cl."""

import numpy as np

from workloads.assorted.cases import LocalBytes, case, integers, ints, reals
from workloads.classic_kernels import Problem

FILE = "assorted/tensors.cl"


def _product() -> Problem:
    a, b = reals(2, 384, 384, low=-1)
    return Problem((np.zeros_like(a), a, b, *ints(384)), (96, 96), (16, 16), lambda: [a.astype(float) @ b], 1e-5)


@case(FILE)
def blocked_product() -> Problem:
    return _product()


@case(FILE)
def adjacent_product() -> Problem:
    return _product()


@case(FILE)
def quantised_product() -> Problem:
    weights, scales, x = integers(256, np.uint8, 1024, 4096), reals(1024, 128), reals(4096, low=-1)
    arguments = np.zeros(1024, np.float32), weights, scales, x, *ints(4096)
    return Problem(arguments, (1024 * 64,), (64,), lambda: [(weights - 128.0) * scales.repeat(32, axis=1) @ x], 1e-5)


@case(FILE)
def nibble_product() -> Problem:
    words, x = integers(2**32, np.uint32, 2048, 256), reals(2048, low=-1)

    def expected():
        return [((words[..., None] >> np.arange(0, 32, 4, np.uint32) & 15) - 8.0).reshape(2048, -1) @ x]

    return Problem((np.zeros(2048, np.float32), words, x, *ints(256)), (2048,), (64,), expected, 1e-5)


@case("assorted/collectives.cl")
def rms_norm() -> Problem:
    rows, weights = reals(512, 4096, low=-1).astype(np.float16), reals(4096).astype(np.float16)

    def expected():
        return [rows / np.sqrt(np.mean(rows.astype(float) ** 2, axis=1, keepdims=True) + 1e-6) * weights]

    return Problem((np.zeros_like(rows), rows, weights, *ints(4096)), (512 * 256,), (256,), expected, 1e-3)


@case(FILE)
def softmax() -> Problem:
    bits = (reals(512, 2000, low=-4, high=4).view(np.uint32) >> 16).astype(np.uint16)

    def expected():
        powers = np.exp((bits.astype(np.uint32) << 16).view(np.float32))
        return [(powers / powers.sum(axis=1, keepdims=True)).view(np.uint32) / 65536]

    arguments = np.zeros_like(bits), bits, *ints(2000), LocalBytes(4 * 256)
    return Problem(arguments, (512 * 256,), (256,), expected, 4e-5)  # That is 0.6 of the last bit.


@case(FILE)
def permute() -> Problem:
    batch = reals(8, 56, 56, 24)
    arguments = np.zeros(batch.size, np.float32), batch, *ints(24, 56, 56)
    return Problem(arguments, (batch.size,), (256,), lambda: [batch.transpose(0, 3, 1, 2).ravel()])


@case(FILE)
def sparse_product() -> Problem:
    rows = 1 << 16
    starts = np.pad(1 + integers(30, np.int32, rows), (1, 0)).cumsum(dtype=np.int32)
    columns, values, x = integers(rows, np.int32, starts[-1]), reals(starts[-1]), reals(rows)
    arguments = np.zeros_like(x), starts, columns, values, x
    return Problem(arguments, (rows,), (128,), lambda: [np.add.reduceat(values * x[columns], starts[:-1])], 1e-5)


@case(FILE, held_out=True)
def row_product() -> Problem:
    matrix, x = reals(1500, 1500), reals(1500, low=-1)
    arguments = np.zeros_like(x), matrix, x, *ints(1500), LocalBytes(4 * 128)
    return Problem(arguments, (1500 * 128,), (128,), lambda: [matrix.astype(float) @ x], 1e-5)


@case(FILE, held_out=True)
def gelu() -> Problem:
    rows, bias = reals(1024, 768, low=-3, high=3), reals(768)

    def expected():
        x = rows.astype(float) + bias
        return [0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))]

    return Problem((np.zeros_like(rows), rows, bias, *ints(192)), (rows.size // 4,), (256,), expected, 1e-5)


@case(FILE, held_out=True)
def max_pool() -> Problem:
    planes = reals(128, 112, 112)
    arguments = np.zeros((128, 56, 56), np.float32), planes, *ints(112, 112, 2)
    return Problem(arguments, (128 * 56 * 56,), (256,), lambda: [planes.reshape(128, 56, 2, 56, 2).max(axis=(2, 4))])

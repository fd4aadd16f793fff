"""Inputs, launch sizes and NumPy references for the kernels of examples/torch_op.

`problem(kernel, element, scale)` makes a `Problem`. Rows have gaps between them, and no group divides them.
It needs NumPy, and for bfloat16 ml_dtypes.
"""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workloads.classic_kernels import FOLDER, Problem

SOURCE = FOLDER.parents[1] / "examples/torch_op/cl/ops.clcpp"
TWINS = FOLDER / "torch_op.cu"
#: Each with the distance from 1 to the next number.
ELEMENTS = {"float": 2.0**-23, "half": 2.0**-10, "bfloat16": 2.0**-7}
KERNELS = ("rms_norm", "rms_norm_backward", "rms_norm_weight_grad", "softmax", "softmax_backward", "matvec_4bit")

_GROUP, _MATVEC_GROUP, _ROWS_IN_A_PART, _BLOCK = 256, 64, 32, 32
_COLUMNS, _STRIDE, _EPS = 4000, 4096, 1e-6


def _stored(values: np.ndarray, element: str) -> np.ndarray:
    if element == "bfloat16":
        return values.astype(importlib.import_module("ml_dtypes").bfloat16)
    return values.astype(np.float16 if element == "half" else np.float32)


def _rows(stored: np.ndarray) -> np.ndarray:
    return stored.astype(float)[:, :_COLUMNS]


def _inverse_rms(x: np.ndarray) -> np.ndarray:
    scales: np.ndarray = 1 / np.sqrt((x * x).mean(axis=1, keepdims=True) + _EPS)
    return scales


def _norm_gradient(grad: np.ndarray, x: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
    scales = _inverse_rms(x)
    along = (grad * weight * x).mean(axis=1, keepdims=True) * scales**2
    return [(grad * weight - x * along) * scales, scales[:, 0]]


def _softmax(x: np.ndarray) -> np.ndarray:
    shares: np.ndarray = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    return shares


def _matrix(digits: np.ndarray, scales: np.ndarray) -> np.ndarray:
    unpacked = np.stack([digits & 15, digits >> 4], axis=-1).reshape(len(digits), -1).astype(float)
    weights: np.ndarray = (unpacked - 8) * scales.repeat(_BLOCK, axis=1)
    return weights


def problem(kernel: str, element: str, scale: float = 1) -> Problem:
    random, count = np.random.default_rng(0), math.ceil(256 * scale)
    n, stride, eps = np.int32(_COLUMNS), np.int64(_STRIDE), np.float32(_EPS)

    def given(*shape: int) -> np.ndarray:
        return _stored(random.standard_normal(shape, np.float32), element)

    def solved(
        arguments: tuple[Any, ...], expected: Callable[[], list[np.ndarray]], *sizes: tuple[int, ...]
    ) -> Problem:
        global_size, local_size = sizes or ((count * _GROUP,), (_GROUP,))
        return Problem(arguments, global_size, local_size, expected, tolerance=8 * ELEMENTS[element])

    x, grad, weight = given(count, _STRIDE), given(count, _STRIDE), given(_COLUMNS)
    out, scales = _stored(np.zeros((count, _COLUMNS)), element), random.random(count, np.float32)
    match kernel:
        case "rms_norm":
            return solved(
                (out, x, stride, weight, n, eps), lambda: [_rows(x) * _inverse_rms(_rows(x)) * weight.astype(float)]
            )
        case "rms_norm_backward":
            return solved(
                (out, np.zeros_like(scales), grad, stride, x, stride, weight, n, eps),
                lambda: _norm_gradient(_rows(grad), _rows(x), weight.astype(float)),
            )
        case "rms_norm_weight_grad":
            starts = np.arange(0, count, _ROWS_IN_A_PART)
            return solved(
                (np.zeros((len(starts), _COLUMNS), np.float32), grad, stride, x, stride, scales, np.int32(count), n),
                lambda: [np.add.reduceat(_rows(grad) * _rows(x) * scales[:, None], starts)],
                (_COLUMNS + -_COLUMNS % _GROUP, len(starts)),
                (_GROUP, 1),
            )
        case "softmax":
            return solved((out, x, stride, n), lambda: [_softmax(_rows(x))])
        case "softmax_backward":
            shares = _stored(_softmax(_rows(x)), element)
            return solved(
                (out, grad, stride, shares, n),
                lambda: [(_rows(grad) - (_rows(grad) * _rows(shares)).sum(axis=1, keepdims=True)) * _rows(shares)],
            )
    height = 4 * count
    digits, steps = random.integers(0, 256, (height, _COLUMNS // 2), np.uint8), given(height, _COLUMNS // _BLOCK)
    return solved(
        (_stored(np.zeros((1, height)), element), digits, steps, x[:1], stride, n),
        lambda: [_rows(x[:1]) @ _matrix(digits, steps.astype(float)).T],
        (height * _MATVEC_GROUP, 1),
        (_MATVEC_GROUP, 1),
    )

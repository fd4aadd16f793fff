"""The operations for JAX, whose arrays have no gaps: a row's stride is its length."""

import functools
import math

import jax
from jax import ShapeDtypeStruct as Fresh

from . import GROUP, MATVEC_GROUP, ROWS_IN_A_PART, check_matrix, check_weight
from .kernels import ops


def _sizes(x):
    return math.prod(x.shape[:-1]), x.shape[-1]


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def rms_norm(x, weight, eps=1e-6):
    check_weight(x, weight)
    count, n = _sizes(x)
    return ops.rms_norm.jax(Fresh(x.shape, x.dtype), x, n, weight, n, eps, global_size=count * GROUP)


def _rms_norm_backward(eps, inputs, grad):
    (x, weight), (count, n) = inputs, _sizes(grad)
    results, parts = (Fresh(x.shape, x.dtype), Fresh((count,), "float32")), -(-count // ROWS_IN_A_PART)
    x_grad, scales = ops.rms_norm_backward.jax(*results, grad, n, x, n, weight, n, eps, global_size=count * GROUP)
    fresh, columns = Fresh((parts, n), "float32"), n + -n % GROUP
    sums = ops.rms_norm_weight_grad.jax(fresh, grad, n, x, n, scales, count, n, global_size=(columns, parts))
    return x_grad, sums.sum(0).astype(x.dtype)


rms_norm.defvjp(lambda x, weight, eps: (rms_norm(x, weight, eps), (x, weight)), _rms_norm_backward)


@jax.custom_vjp
def softmax(x):
    count, n = _sizes(x)
    return ops.softmax.jax(Fresh(x.shape, x.dtype), x, n, n, global_size=count * GROUP)


def _softmax_backward(out, grad):
    count, n = _sizes(out)
    return (ops.softmax_backward.jax(Fresh(out.shape, out.dtype), grad, n, out, n, global_size=count * GROUP),)


softmax.defvjp(lambda x: (softmax(x),) * 2, _softmax_backward)


def matvec_4bit(digits, scales, x):
    """A weight is `(digit - 8) * scale`. `digits` has two in a byte, the lower first, and 32 share a scale."""
    check_matrix(digits, scales, x)
    (count, n), height = _sizes(x), digits.shape[0]
    out = Fresh((*x.shape[:-1], height), x.dtype)
    return ops.matvec_4bit.jax(out, digits, scales, x, n, n, global_size=(height * MATVEC_GROUP, count))

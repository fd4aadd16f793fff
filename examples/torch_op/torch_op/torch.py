"""The operations for PyTorch. A kernel runs on its tensors' device and current stream."""

import torch
from torch import Tensor, library

from . import GROUP, MATVEC_GROUP, ROWS_IN_A_PART, check_matrix, check_weight
from .kernels import Strided, ops

# A short call takes half as long again through `custom_op`.
_LIBRARY = library.Library("torch_op", "DEF")


def _rows(x):
    """The count of its rows, and the arguments for them. They are copied only if no one stride leads through them."""
    x = x.flatten(0, -2) if x.ndim > 1 else x[None]
    x = x if x.stride(1) == 1 else x.contiguous()
    return x.shape[0], (Strided(x), x.stride(0))


def _operator(function):
    """A launch does nothing to fake tensors, so the function itself tells the shape of its result."""
    name = f"torch_op::{function.__name__}"
    library.define(name, library.infer_schema(function, mutates_args=()), lib=_LIBRARY)
    library.impl(name, "default", function, lib=_LIBRARY)
    library.register_fake(name, function, lib=_LIBRARY)
    return getattr(torch.ops.torch_op, function.__name__).default


@_operator
def rms_norm(x: Tensor, weight: Tensor, eps: float = 1e-6) -> Tensor:
    check_weight(x, weight)
    (count, rows), out = _rows(x), x.new_empty(x.shape)
    ops.rms_norm(out, *rows, weight.contiguous(), x.shape[-1], eps, global_size=count * GROUP)
    return out


@torch.autograd.function.once_differentiable
def _rms_norm_backward(ctx, grad):
    x, weight = ctx.saved_tensors
    (count, rows), (_, grads), n = _rows(x), _rows(grad), x.shape[-1]
    x_grad, scales = x.new_empty(x.shape), x.new_empty(count, dtype=torch.float32)
    parts = scales.new_empty((count + ROWS_IN_A_PART - 1) // ROWS_IN_A_PART, n)
    ops.rms_norm_backward(x_grad, scales, *grads, *rows, weight.contiguous(), n, ctx.eps, global_size=count * GROUP)
    ops.rms_norm_weight_grad(parts, *grads, *rows, scales, count, n, global_size=(n + -n % GROUP, parts.shape[0]))
    return x_grad, parts.sum(0).to(x.dtype), None


def _keep_inputs(ctx, inputs, output):
    ctx.save_for_backward(*inputs[:2])
    ctx.eps = inputs[2]


library.register_autograd(rms_norm, _rms_norm_backward, setup_context=_keep_inputs, lib=_LIBRARY)


@_operator
def softmax(x: Tensor) -> Tensor:
    (count, rows), out = _rows(x), x.new_empty(x.shape)
    ops.softmax(out, *rows, x.shape[-1], global_size=count * GROUP)
    return out


@torch.autograd.function.once_differentiable
def _softmax_backward(ctx, grad):
    (count, grads), (out,), x_grad = _rows(grad), ctx.saved_tensors, grad.new_empty(grad.shape)
    ops.softmax_backward(x_grad, *grads, out, grad.shape[-1], global_size=count * GROUP)
    return x_grad


def _keep_output(ctx, inputs, output):
    ctx.save_for_backward(output)


library.register_autograd(softmax, _softmax_backward, setup_context=_keep_output, lib=_LIBRARY)


@_operator
def matvec_4bit(digits: Tensor, scales: Tensor, x: Tensor) -> Tensor:
    """A weight is `(digit - 8) * scale`. `digits` has two in a byte, the lower first, and 32 share a scale."""
    check_matrix(digits, scales, x)
    (count, rows), height = _rows(x), digits.shape[0]
    out, matrix = x.new_empty(*x.shape[:-1], height), (digits.contiguous(), scales.contiguous())
    ops.matvec_4bit(out, *matrix, *rows, x.shape[-1], global_size=(height * MATVEC_GROUP, count))
    return out

"""Checks each operation and its gradient against PyTorch's own, on rows that have gaps between them."""

import torch
from torch.nn import functional

from torch_op import BLOCK
from torch_op.torch import matvec_4bit, rms_norm, softmax

device = "cuda" if torch.cuda.is_available() else "cpu"


def plain_matvec(digits, scales, x):
    weights = torch.stack([digits & 15, digits >> 4], -1).flatten(1).double() - 8
    return x @ (weights * scales.repeat_interleave(BLOCK, 1)).T


def check(ours, plain, *inputs):
    """The reference works in doubles, and an error is measured against the largest result."""
    wide = [each.detach().double().requires_grad_() if each.is_floating_point() else each for each in inputs]
    found, expected = [ours(*inputs)], [plain(*wide)]
    if found[0].requires_grad:
        grad = torch.randn_like(found[0])
        found += torch.autograd.grad(found[0], inputs, grad)
        expected += torch.autograd.grad(expected[0], wide, grad.double())
    for got, wanted in zip(found, expected, strict=True):
        limit = 4 * torch.finfo(got.dtype).eps * wanted.abs().max().item()
        torch.testing.assert_close(got.double(), wanted, rtol=0, atol=limit)


def cases(dtype):
    """Each operation, its reference and some arguments."""
    torch.manual_seed(0)
    x = torch.randn(3, 12, 700, dtype=dtype, device=device)[..., 3:611].requires_grad_()
    weight = torch.randn(608, dtype=dtype, device=device, requires_grad=True)
    digits = torch.randint(256, (5, 304), dtype=torch.uint8, device=device)
    yield rms_norm, lambda x, weight: functional.rms_norm(x, [608], weight, 1e-6), x, weight
    yield softmax, lambda x: x.softmax(-1), x
    yield matvec_4bit, plain_matvec, digits, torch.rand(5, 19, dtype=dtype, device=device), x.detach()


if __name__ == "__main__":
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        for case in cases(dtype):
            check(*case)
        print(f"{dtype}: the operations and their gradients match PyTorch's on {device}")

"""Notices that PyTorch is tracing a call, without importing it."""

from __future__ import annotations

import sys

#: The module that runs torch.compile. While it is not loaded, nothing is traced by it.
DYNAMO = "torch._dynamo"
#: The classes that stand for tensors and numbers in PyTorch's other tracers, such as that of torch.export.
STAND_INS = frozenset({"FakeTensor", "FunctionalTensor", "SymInt", "SymFloat", "SymBool"})


class Traced(Exception):
    """Raised in reading a tensor or number that PyTorch is tracing. A plain call catches it."""

    def __str__(self) -> str:
        return "PyTorch is tracing an argument, and can record only a plain call of a kernel"


def is_traced() -> bool:
    """True only as torch.compile sees it, which reads Python code and does not run it."""
    if DYNAMO not in sys.modules:
        return False
    return getattr(getattr(sys.modules["torch"], "compiler", None), "is_dynamo_compiling", bool)()

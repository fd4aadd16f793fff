"""Kernels of many kinds, as people write them for GPUs, with inputs and NumPy references."""

import functools

from workloads import classic_kernels
from workloads.assorted import images, networks, numerics, published, tensors  # noqa: F401
from workloads.assorted.cases import CASES, Case, LocalBytes, built, launcher

__all__ = ["CASES", "Case", "LocalBytes", "built", "launcher"]

for _name, _make in classic_kernels.PROBLEMS.items():
    _outputs = (0, 1) if _name == "black_scholes" else (0,)
    CASES[_name] = Case(_name, f"../kernels/{_name}.cl", functools.partial(_make, 0.5), outputs=_outputs)

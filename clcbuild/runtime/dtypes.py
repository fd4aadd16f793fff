"""What the dtype objects of NumPy, ml_dtypes, JAX and PyTorch stand for in OpenCL C."""

from __future__ import annotations

import functools
import sys
from typing import Any

from . import abi
from .arrays import added_element, element_named, scalar_name
from .interchange import read_typestr


def described(dtype: Any) -> tuple[str, Any] | None:
    """`Array.element` and `Array.record` for the arrays of a dtype. None for any other object."""
    if _is_dtype_of("numpy", dtype):
        if not dtype.isnative or dtype.kind not in "biufcV":
            return str(dtype), None
        return added_element(dtype) or read_typestr(dtype.str, dtype.descr)[0], dtype if dtype.names else None
    return (torch_element(dtype), None) if _is_dtype_of("torch", dtype) else None


def _is_dtype_of(module: str, value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), "dtype", ()))


@functools.cache
def torch_element(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    plain = name.removesuffix(str(8 * dtype.itemsize)) in ("int", "uint", "float", "complex", "bool")
    return (plain and scalar_name(name[0], dtype.itemsize)) or element_named(name)


def type_name(value: Any) -> str | None:
    """The type for a dtype, or for a scalar class such as `np.float32`. None for what has none."""
    if isinstance(value, type) and (numpy := sys.modules.get("numpy")):
        # JAX's scalar classes are not NumPy's, and have its dtype.
        value = numpy.dtype(value) if issubclass(value, numpy.generic) else getattr(value, "dtype", None)
    element, record = described(value) or ("", None)
    if element not in abi.CODES or record is not None:
        return None
    is_complex = getattr(value, "kind", "") == "c" or getattr(value, "is_complex", False)
    return f"{element}2" if is_complex else element

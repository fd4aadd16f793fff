"""Launches within what PyTorch and JAX compile, and on views with gaps."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from compiled import Strided, blas

from machine import Machine, Part, Unavailable, optional

_SIZE, _STEPS = 1 << 18, 10


def _host_view(machine: Machine) -> bool:
    whole = np.zeros((3, 8), np.float32)
    blas.saxpy(Strided(whole[::-1, 1:5]), np.ones(4, np.float32), 2.0, 4, global_size=4, device=machine.device)
    return bool((whole[2, 1:5] == 2).all() and whole.sum() == 8)


def _torch(machine: Machine, **options: str) -> bool:
    """y ends at zero only if PyTorch's operations and ours ran in order. Only its first row is written."""
    torch = optional("torch")
    if not hasattr(torch, "compile") or (machine.kind != "cpu" and not torch.cuda.is_available()):
        raise Unavailable("this needs torch.compile on this device")

    def steps(x: Any) -> Any:
        y, n = torch.stack([3 * x, x]).repeat(1, 2), x.shape[0]
        blas.saxpy(Strided(y[:, n:]), x, -1.0, n, global_size=n)
        y = y * y
        blas.saxpy(Strided(y[:, n:]), x, a=-4.0, n=n, global_size=n)
        return y[0, n:]

    torch.compiler.reset()
    function = torch.compile(steps, fullgraph=True, dynamic=True, **options)
    device = "cpu" if machine.kind == "cpu" else f"cuda:{machine.ordinal}"
    return not any(function(torch.ones(size, device=device)).any() for size in (_SIZE, 1000, 300) for _ in range(4))


def _jax_on(machine: Machine) -> tuple[Any, Any]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = optional("jax")
    try:
        return jax, jax.devices("cpu" if machine.kind == "cpu" else "gpu")[machine.ordinal]
    except RuntimeError:
        raise Unavailable("this JAX sees no GPU") from None


def _jax_input(machine: Machine) -> bool:
    jax, device = _jax_on(machine)
    y, x = np.zeros(_SIZE, np.float32), jax.device_put(np.zeros(_SIZE, np.float32), device)
    for _ in range(100):
        x = x + 1
    blas.saxpy(y, x, 2.0, _SIZE, global_size=_SIZE, device=machine.device)
    return bool((y == 200).all())


def _jax_in_order(machine: Machine, traced: bool) -> bool:
    jax, device = _jax_on(machine)

    def steps(x: Any) -> Any:
        y = 0 * x
        for _ in range(_STEPS):
            y = blas.saxpy.jax(y + 3, x, -x[0] if traced else -1.0, _SIZE, global_size=_SIZE)
            y = blas.saxpy.jax(y * y, x, -4.0, _SIZE, global_size=_SIZE)
        return y

    function = jax.jit(jax.vmap(steps) if traced else steps)
    x = jax.device_put(np.ones((3, _SIZE) if traced else _SIZE, np.float32), device)
    return not any(function(x).any() for _ in range(3))


def parts(machine: Machine) -> Iterator[Part]:
    yield "NumPy, a reversed view with gaps", functools.partial(_host_view, machine)
    yield "JAX, an input that is still being computed", functools.partial(_jax_input, machine)
    yield "JAX, on XLA's stream under jit", functools.partial(_jax_in_order, machine, False)
    yield "JAX, with a traced number under vmap", functools.partial(_jax_in_order, machine, True)
    yield "PyTorch, compiled with changing sizes", functools.partial(_torch, machine, backend="aot_eager")
    # Inductor takes long, so it compiles once. It runs its code plainly for each size before it makes a graph of it.
    yield "PyTorch, compiled into a graph of the GPU's", functools.partial(_torch, machine, mode="reduce-overhead")

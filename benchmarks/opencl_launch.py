"""The cost of a launch on each `opencl:N`, beside PyOpenCL's on the same driver with the same waiting.

    python benchmarks/opencl_launch.py [--cpu-time] [--device opencl:N]

The kernel is a saxpy over 256 floats, so nearly all of the time is overhead. PyOpenCL has one kernel object, which
takes NumPy's scalars as usual or, in its quickest way, has been told their dtypes. The hardware kit runs `launches`
too, so that needs no clcbuild.
"""

import argparse
import ctypes
import functools
import importlib
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from launch_timing import SIZE, SOURCE, per_call

_ROUND, _PRIME = 1 << 20, 1_048_573


def _peer(device: Any) -> tuple[Any, Any, Any, Any]:
    """PyOpenCL's context, which must outlive its queue; the queue; and a kernel without dtypes and one with them."""
    cl = importlib.import_module("pyopencl")
    known = (each for platform in cl.get_platforms() for each in platform.get_devices())
    context = cl.Context([next(each for each in known if device.description.startswith(each.name.strip()))])
    program = cl.Program(context, SOURCE).build()
    usual, typed = cl.Kernel(program, "saxpy"), cl.Kernel(program, "saxpy")
    typed.set_scalar_arg_dtypes([None, None, np.float32, np.int32])
    return context, cl.CommandQueue(context), usual, typed


def launches(saxpy: Any, device: Any, clock: Callable[[], float] = time.perf_counter) -> Iterator[str]:
    """A line for each kind of call and of waiting."""
    arrays = importlib.import_module("pyopencl.array")
    _context, queue, usual, typed = _peer(device)
    y, x = device.zeros(SIZE), device.zeros(SIZE)
    lent_y, lent_x = (arrays.zeros(queue, SIZE, np.float32) for _ in range(2))
    their_y, their_x, size = lent_y.data, lent_x.data, (SIZE,)
    pairs, their_pairs = itertools.cycle([(y, x), (x, y)]), itertools.cycle([(their_y, their_x), (their_x, their_y)])
    factors = itertools.cycle([2.0, 3.0, 4.0])

    def peers(kernel: Any, factor: Callable[[float], Any], count: Any) -> list[Callable[[], Any]]:
        """For arrays it waits for their events and adds its own, as ours does and as its own operations do."""
        a, their_factors = factor(2), itertools.cycle(map(factor, (2, 3, 4)))
        return [
            lambda: kernel(queue, size, None, their_y, their_x, a, count),
            lambda: kernel(queue, size, None, *next(their_pairs), next(their_factors), count),
            lambda: lent_y.add_event(
                kernel(queue, size, None, lent_y.data, lent_x.data, a, count, wait_for=lent_y.events + lent_x.events)
            ),
        ]

    ours = {
        "the same arguments": (lambda: saxpy(y, x, 2.0, SIZE, global_size=SIZE), device.synchronize),
        "arrays and a number changing": (
            lambda: saxpy(*next(pairs), next(factors), SIZE, global_size=SIZE),
            device.synchronize,
        ),
        "PyOpenCL's arrays": (lambda: saxpy(lent_y, lent_x, 2.0, SIZE, global_size=SIZE), queue.finish),
        "prepared": (saxpy.prepare(y, x, 2.0, SIZE, global_size=SIZE), device.synchronize),
    }
    theirs = list(zip(peers(usual, np.float32, np.int32(SIZE)), peers(typed, float, SIZE), strict=True))
    for (kind, (launch, wait)), (first, second) in zip(ours.items(), [*theirs, theirs[0]], strict=True):
        for waiting in ("once", "for each"):
            calls = {"clcbuild": launch, "PyOpenCL": first, "with dtypes": second}
            if waiting != "once":
                calls = {name: _then(call, wait if call is launch else queue.finish) for name, call in calls.items()}
            times = per_call(calls, _then(wait, queue.finish), clock, calls=200)
            figures = ", ".join(f"{name} {seconds * 1e6:6.2f} us" for name, seconds in times.items())
            yield f"{f'{kind}, waiting {waiting}':48}{figures}"


def floors(saxpy: Any, device: Any, clock: Callable[[], float] = time.perf_counter) -> Iterator[str]:
    """The driver's calls alone, through ctypes and with all their arguments ready. No launch from Python costs less."""
    arrays, api = importlib.import_module("pyopencl.array"), importlib.import_module("clcbuild_opencl.opencl_api")
    _context, queue, bare, typed = _peer(device)
    y, x = (arrays.zeros(queue, SIZE, np.float32).data for _ in range(2))
    bare.set_args(y, x, np.float32(2), np.int32(SIZE))
    set_argument, enqueue = map(api.load().quick, ("SetKernelArg", "EnqueueNDRangeKernel"))
    queue_handle, kernel = (ctypes.c_void_p.from_param(each.int_ptr) for each in (queue, bare))
    size, word, number = ctypes.byref(api.size_array(SIZE)), *map(ctypes.c_size_t.from_param, (8, 4))
    launch = functools.partial(enqueue, queue_handle, kernel, 1, None, size, size, 0, None, None)
    pairs, factors = [(y, x), (x, y)], [2.0, 3.0, 4.0]
    handles = itertools.cycle([[api.handle_bytes(each.int_ptr) for each in pair] for pair in pairs])
    packed_factors = itertools.cycle([np.float32(each).tobytes() for each in factors])
    their_pairs, their_factors = itertools.cycle(pairs), itertools.cycle(factors)

    def set_and_launch() -> None:
        first, second = next(handles)
        set_argument(kernel, 0, word, first)
        set_argument(kernel, 1, word, second)
        set_argument(kernel, 2, number, next(packed_factors))
        launch()

    kinds = {
        "the same arguments": (lambda: launch(), lambda: typed(queue, (SIZE,), None, y, x, 2.0, SIZE)),
        "arrays and a number changing": (
            set_and_launch,
            lambda: typed(queue, (SIZE,), None, *next(their_pairs), next(their_factors), SIZE),
        ),
    }
    for kind, calls in kinds.items():
        alone, peer = per_call(dict(zip("ab", calls, strict=True)), queue.finish, clock, calls=200).values()
        yield f"{f'{kind}, waiting once':48}ctypes alone {alone * 1e6:6.2f} us, with dtypes {peer * 1e6:6.2f} us"


def _then(first: Callable[[], Any], second: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: (first(), second())


def other_costs(saxpy: Any, device: Any, clock: Callable[[], float] = time.perf_counter) -> Iterator[str]:
    y, x = device.zeros(_ROUND + 1), device.zeros(_ROUND + 1)
    calls = {
        "a round range": lambda: saxpy(y, x, 2.0, _ROUND, global_size=_ROUND),
        "a prime range": lambda: saxpy(y, x, 2.0, _PRIME, global_size=_PRIME),
        "slices that no sub-buffer can start at": lambda: saxpy(y[1:], x[1:], 2.0, _ROUND, global_size=_ROUND),
    }
    times = per_call(calls, device.synchronize, clock, calls=5)
    for name, seconds in times.items():
        yield f"{f'2**20 items, {name}':52}{seconds * 1e6:8.2f} us{seconds / times['a round range']:7.2f}x the first"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: all threads' CPU time")
    parser.add_argument("--device", help="by default each")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    importlib.import_module("pyopencl")  # It brings a loader, for a system that has none.
    building = importlib.import_module("clcbuild_pytest.building")
    with tempfile.TemporaryDirectory() as folder:
        package = building.build_files(Path(folder), {"blas.cl": SOURCE}, building.installed(), {"targets": ["opencl"]})
        for device in package.devices():
            if device.name.startswith("opencl") and options.device in (None, device.name):
                print(f"{device.name}: {device.description}")
                for measure in (launches, floors, other_costs) if device.usable else ():
                    for line in measure(package.blas.saxpy, device, clock):
                        print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()

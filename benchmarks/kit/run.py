"""Tests and times clcbuild's kernels on this machine, and prints a report. It needs only Python and NumPy.

CuPy, PyTorch, JAX, PyOpenCL, nvcc and OpenCL drivers are used where they are installed. The exit status is 1 if
anything failed.
"""

from __future__ import annotations

import argparse
import contextlib
import faulthandler
import importlib
import os
import platform
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Generator, Iterator

import compiled

from machine import FAIL, FIGURE, OK, SKIP, Lines, Machine, Part, Unavailable

#: Each module, with its seconds. They add up to less than nine minutes, and what one leaves goes to the next.
SECTIONS = {
    "arguments": 40,
    "arrays": 20,
    "lanes": 10,
    "frameworks": 30,
    "launches": 60,
    "questions": 30,
    "emulator": 30,
    "accuracy": 90,
    "classic": 65,
    "operators": 35,
    "throughput": 60,
    "portable": 15,
    "traced": 50,  # Last, since PyTorch's compiler may need what the others have left.
}
_STARTING = "@part"


def parts_of(section: str, machine: Machine) -> list[Part]:
    return list(importlib.import_module(section).parts(machine))


def part_lines(machine: Machine, part: Part) -> Lines:
    title, check = part
    try:
        result = check()
        if isinstance(result, Iterator):
            yield from result
        machine.wait()  # A fault shows here, and not in the next part.
    except Unavailable as reason:
        yield SKIP, f"{title}: {reason}"
        return
    if isinstance(result, str):
        yield FIGURE, f"{title}: {result}"
    elif not isinstance(result, Iterator):
        yield (OK, title) if result else (FAIL, f"{title}: wrong result")


def run_here(section: str, machine: Machine, first: int, seconds: float | None) -> int:
    """Stops at an exception, since a fault on a GPU spoils the rest of its process. `seconds` is for each part."""
    faulthandler.enable()
    for number, part in list(enumerate(parts_of(section, machine)))[first:]:
        if seconds:
            print(_STARTING, number, part[0])
            faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            for status, text in part_lines(machine, part):
                print(f"{status:4} {text}")
        except Exception:
            traceback.print_exc(file=sys.stdout)
            return 1
    return 0


def run_in_processes(section: str, flags: list[str], seconds: float) -> Iterator[str]:
    """After a part that fails, crashes or hangs, a new process goes on with the next."""
    deadline, first = time.monotonic() + seconds, 0
    while True:
        command = [sys.executable, "-u", __file__, "--section", section, "--first", str(first), *flags]
        lines = _output([*command, "--part-seconds", str(seconds / 2)], deadline - time.monotonic())
        started, title = first, "starting"
        try:
            while True:
                line = next(lines)
                if line.startswith(_STARTING):
                    _, number, title = line.split(" ", 2)
                    first = int(number) + 1
                else:
                    yield line
        except StopIteration as end:
            status = end.value
        if not status:
            return
        if time.monotonic() >= deadline:
            yield f"{FAIL} stopped after {seconds:.3g} s, in: {title}"
            return
        yield f"{FAIL} {title}: ended with status {status}"
        if first == started:
            return


def _output(command: list[str], seconds: float) -> Generator[str, None, int]:
    """A command's lines as they come, and then its exit status."""
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", start_new_session=True
    )

    def stop() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(seconds, stop)
    timer.start()
    try:
        assert process.stdout
        yield from filter(None, map(str.rstrip, process.stdout))
        return process.wait()
    finally:
        timer.cancel()
        if process.poll() is None:
            stop()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(SECTIONS)}")
    parser.add_argument("--device", help="such as cuda:1, opencl:0 or cpu; by default the first GPU")
    parser.add_argument("--scale", type=float, help="the size of the benchmarks; by default 16, or 1 on the CPU")
    parser.add_argument("--patience", type=float, default=1, help="multiplies each section's time limit")
    parser.add_argument("--section", choices=SECTIONS, help="run just this, in this process, with no time limit")
    parser.add_argument("--first", type=int, default=0, help="with --section, the number of parts to pass over")
    parser.add_argument("--part-seconds", type=float, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}")
    # A section loads no driver before its frameworks have loaded theirs.
    found = [] if options.section and options.device else compiled.devices()
    gpus = (each.name for each in found if each.usable and each.name.startswith(("cuda", "hip")))
    device = options.device or next(gpus, None)
    scale = options.scale or (1 if device == "cpu" else 16)
    if device and options.section:
        return run_here(options.section, Machine(device, scale), options.first, options.part_seconds)
    print(f"Python {platform.python_version()} on {platform.platform()}")
    print(*(f"{each.name}: {each.description}" for each in found), sep="\n")
    if device is None:
        parser.error("there is no usable NVIDIA or AMD GPU; name another device, as in --device opencl:0 or cpu")
    start = deadline = time.monotonic()
    statuses = []
    # The other sections' kernels are built by clcbuild, and test that.
    usual = {"portable": sum(SECTIONS.values())} if device.startswith("opencl") else SECTIONS
    for name in options.sections or usual:
        print(f"\n== {name} on {device} ==", flush=True)
        deadline += usual.get(name, SECTIONS[name]) * options.patience
        for line in run_in_processes(name, ["--device", device, "--scale", str(scale)], deadline - time.monotonic()):
            print(line, flush=True)
            statuses.append(line.partition(" ")[0])
    passed, failed, skipped = map(statuses.count, (OK, FAIL, SKIP))
    print(f"\n{passed} passed, {failed} failed, {skipped} skipped in {time.monotonic() - start:.0f} s")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

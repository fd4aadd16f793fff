"""Times the ten classic kernels in the emulator, with all its checks, and under Oclgrind with the same checks.

    python benchmarks/checker.py [--scale 0.004] [--arch sm_80] [NAME...]
    python benchmarks/checker.py --memory

A time runs from the launch until the kernel has finished. Oclgrind uses every core, and the emulator one.
"""

import argparse
import copy
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

from workloads.building import Builder
from workloads.classic_kernels import FOLDER, PROBLEMS

ARCHS = ["sm_80", "gfx90a", "gfx11-generic"]
OCLGRIND = ["oclgrind", "--data-races", "--uninitialized", "--max-errors", "0"]


def source_of(name):
    return (FOLDER / f"{name}.cl").read_text()


def timed(launch):
    """The time on the clock, and the processor time of all threads."""
    clock, processor = time.perf_counter(), time.process_time()
    launch()
    return time.perf_counter() - clock, time.process_time() - processor


def on_emulator(kernel, problem):
    arguments = copy.deepcopy(problem.arguments)
    times = timed(lambda: kernel(*arguments, global_size=problem.global_size, local_size=problem.local_size))
    assert problem.is_solved_by(arguments)
    return times


def in_oclgrind(name, scale):
    """This runs in a process that Oclgrind has started."""
    import pyopencl as cl

    problem, queue = PROBLEMS[name](scale), cl.CommandQueue(cl.create_some_context(interactive=False))
    kernel = cl.Kernel(cl.Program(queue.context, source_of(name)).build(), name)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    arguments = [cl.Buffer(queue.context, flags, hostbuf=each) if np.ndim(each) else each for each in problem.arguments]
    print(json.dumps(timed(lambda: kernel(queue, problem.global_size, problem.local_size, *arguments).wait())))


def own_process(*arguments, under=()):
    command = [*under, sys.executable, __file__, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def compare(names, archs, scale, folder):
    programs = [Builder(f"emulator:{arch}", folder)("\n".join(map(source_of, names))) for arch in archs]
    print("| Kernel | Oclgrind, ms |", " | ".join(f"{arch}, ms | times" for arch in archs), "|")
    print("|---|" + "--:|" * (1 + 2 * len(archs)))
    ratios = []
    for name in names:
        peer = np.array(own_process("--in-oclgrind", "--scale", scale, name, under=OCLGRIND))
        problem = PROBLEMS[name](scale)
        own = [np.min([on_emulator(program[name], problem) for _ in range(5)], axis=0) for program in programs]
        ratios.append([peer / each for each in own])
        cells = (f"{1000 * each[0]:.1f} | {peer[0] / each[0]:.0f}" for each in own)
        print(f"| {name} | {1000 * peer[0]:.0f} |", " | ".join(cells), "|", flush=True)
    for index, title in enumerate(["on the clock", "in processor time"]):
        columns = np.array(ratios)[..., index].T
        cells = (f" | {statistics.geometric_mean(each):.0f} (least {min(each):.0f})" for each in columns)
        print(f"| geometric mean, {title} | |", " |".join(cells), "|")


def peak_of_one(name, arch, scale, folder):
    """This runs in a process of its own, since the peak never falls."""
    kernel, problem = Builder(f"emulator:{arch}", folder)(source_of(name))[name], PROBLEMS[name](scale)
    arrays = [each for each in problem.arguments if np.ndim(each)]
    for array in arrays:
        array += 0  # Zeros take no memory until they are written.
    with open("/proc/self/clear_refs", "w") as control:
        control.write("5")  # Linux then forgets the peak so far.
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    kernel(*problem.arguments, global_size=problem.global_size, local_size=problem.local_size)
    added = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    print(json.dumps([sum(each.nbytes for each in arrays), added]))


def compare_memory(names, arch):
    scales = [0.25, 1, 4]
    print("| Kernel |", " | ".join("arrays, MB | checker, MB" for _ in scales), "|\n|---|" + "--:|" * 2 * len(scales))
    for name in names:
        peaks = (own_process("--peak", "--arch", arch, "--scale", scale, name) for scale in scales)
        print(f"| {name} |", " | ".join(f"{size / 1e6:.0f}" for peak in peaks for size in peak), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="by default all, or for --memory three")
    parser.add_argument("--arch", action="append", help="repeatable")
    parser.add_argument("--scale", type=float, default=1 / 256, help="the share of the usual work")
    parser.add_argument("--memory", action="store_true", help="measure how the peak of memory grows instead")
    parser.add_argument("--in-oclgrind", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--peak", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    archs = options.arch or ARCHS
    with tempfile.TemporaryDirectory() as folder:
        if options.in_oclgrind:
            in_oclgrind(options.names[0], options.scale)
        elif options.peak:
            peak_of_one(options.names[0], archs[0], options.scale, folder)
        elif options.memory:
            compare_memory(options.names or ["vector_add", "transpose", "histogram"], archs[0])
        else:
            compare(options.names or list(PROBLEMS), archs, options.scale, folder)


if __name__ == "__main__":
    main()

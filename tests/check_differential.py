"""Runs generated kernels on emulated GPUs and on the CPU, and reduces those on which they differ.

python tests/check_differential.py                                   # 1,000 kernels, from seed 0
python tests/check_differential.py --first 417 --count 1 --show      # one of them, with its source
python tests/check_differential.py -t emulator:cypress -t cpu:x86-64-v3 -t pocl --options=-cl-opt-disable
"""

import argparse
import collections
import os
import queue
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from clcbuild.execution.limits import job_count
from clcbuild.workarounds import MendingTarget
from clcbuild_pytest.building import installed
from support.differential import comparing

_ARCHS = ("sm_80", "gfx90a", "gfx9-4-generic", "gfx11-generic", "gfx12-generic")
_BATCH = 50


def check(comparer, batch, options):
    """The implementations that differ, once for each kernel, and the report's lines."""
    lines = [comparing.source(map(comparer.kernel, batch))] if options.show else []
    mismatches = comparer.mismatches(batch)
    for seed, wrong in mismatches.items():
        lines.append(f"seed {seed} differs on {', '.join(wrong)}")
        suspect, outcome = next(iter(wrong.items()))
        if not options.no_reduce:
            lines.append(comparer.reduced(seed, suspect, outcome))
        elif isinstance(outcome, str):
            lines.append(outcome)
    return [name for wrong in mismatches.values() for name in wrong], lines


def without(workarounds):
    """The settings that switch them off."""
    mending = (target for target in installed().targets.values() if isinstance(target, MendingTarget))
    own = {target.name: [each.name for each in target.workarounds()] for target in mending}
    if unknown := set(workarounds).difference(*own.values()):
        raise SystemExit(f"no workaround is called {', '.join(unknown)}")
    return {name: {"without-workarounds": [each for each in own[name] if each in workarounds]} for name in own}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="how many kernels")
    parser.add_argument("-t", "--target", action="append", help="an emulator's spec, a cpu one, or pocl; repeatable")
    parser.add_argument("-j", "--jobs", type=int, default=job_count(), help="batches at once; by default, the cores")
    parser.add_argument("--options", default="", help="build options")
    parser.add_argument("--gangs", default="always", help="the cpu target's setting; never is for its scalar code")
    parser.add_argument("--without", action="append", default=[], help="a workaround to switch off; repeatable")
    parser.add_argument("--show", action="store_true", help="print each kernel")
    parser.add_argument("--no-reduce", action="store_true", help="give only the seed of a mismatch")
    options = parser.parse_args()
    trusted, tested = comparing.cpu_specs()[0], options.target or [f"emulator:{arch}" for arch in _ARCHS]
    seeds = range(options.first, options.first + options.count)
    batches = [seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH)]
    os.environ["CLCBUILD_JOBS"] = str(max(1, options.jobs // len(batches)))
    idle, differing = queue.SimpleQueue(), collections.Counter()

    def on_an_idle_comparer(batch):
        comparer = idle.get()
        try:
            return check(comparer, batch, options)
        finally:
            idle.put(comparer)

    with ExitStack() as stack:
        settings = without(options.without)
        settings["cpu"]["gangs"] = options.gangs
        arguments = list(dict.fromkeys([trusted, *tested])), options.options.split(), settings
        for _ in range(options.jobs):
            idle.put(stack.enter_context(comparing.Comparer(*arguments)))
        threads = ThreadPoolExecutor(options.jobs)
        stack.callback(threads.shutdown, cancel_futures=True)
        for batch, (names, lines) in zip(batches, threads.map(on_an_idle_comparer, batches), strict=True):
            differing.update(names)
            print(*lines, f"done up to seed {batch[-1]}, with {differing.total()} differences", sep="\n", flush=True)
    for name in tested:
        print(
            f"{name}: {differing[name]} of {len(seeds)} kernels differ from {trusted}, seeds {seeds[0]} to {seeds[-1]}"
        )
    return int(differing.total() > 0)


if __name__ == "__main__":
    sys.exit(main())

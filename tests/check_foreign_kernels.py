"""Runs the CPU benchmark's kernels as AArch64 code under qemu, or as AVX-512 code under Bochs, and checks the results.

python tests/check_foreign_kernels.py cpu:aarch64 [--count] [NAME...]
python tests/check_foreign_kernels.py cpu:x86-64-v4 [NAME...]

`--count` instead gives the AArch64 instructions that a work-item executes, with gangs and without.
"""

import argparse
import collections
import math
import re
import statistics
import sys
import tempfile
from pathlib import Path

from support import foreign
from workloads.assorted import CASES, built, launcher

_COUNTED_ITEMS = 1024


class Counter(foreign.Launcher):
    """Runs only some groups from the middle of the range."""

    each_item = math.nan

    def launch(self, call, work, stream):
        count = min(max(1, _COUNTED_ITEMS // work.group_size), work.groups // 2)
        groups = range(first := work.groups * 3 // 7, first + count)
        with tempfile.NamedTemporaryFile() as log:
            self.run(call, work, groups, ["-d", "in_asm,exec,nochain", "-D", log.name])
            Counter.each_item = executed(log.read()) / (count * work.group_size)


def executed(log):
    """By qemu's log, which has each block's code when it is translated, and its address each time that it runs."""
    runs, total = collections.Counter(re.findall(rb"(?m)^Trace \d+: \w+ \[\w+/(\w+)/", log)), 0
    sizes = {}
    for block in re.findall(rb"(?m)^IN:.*\n((?:0x|OBJD).*(?:\n.+)*)", log):
        dumped = b"".join(re.findall(rb"OBJD-T: (\w+)", block))
        sizes[int(block.partition(b":")[0], 16)] = len(dumped) // 8 or block.count(b"\n") + 1
    for address, times in runs.items():
        total += times * sizes[int(address, 16)] * (int(address, 16) >= foreign.BASE)
    return total


def check(cases, spec, folder):
    package, kernels = built(cases, folder, targets=[spec])
    foreign.emulated(package)
    wrong = 0
    for case in cases:
        arguments = launcher(package, kernels[case.name], problem := case.problem())()
        wrong += not (is_right := problem.is_solved_by([arguments[place] for place in case.outputs]))
        print(f"{case.name:26}{'right' if is_right else 'WRONG'}", flush=True)
    print(f"{spec}: {wrong} of {len(cases)} are wrong")
    return wrong


def count(cases, spec, folder):
    builds = [built(cases, folder, targets=[spec], target={"cpu": {"gangs": each}}) for each in ("auto", "never")]
    print(f"{'instructions a work-item':26}{'default':>10}{'no gangs':>10}{'ratio':>8}")
    ratios = []
    for case in cases:
        problem, counts = case.problem(), []
        for package, kernels in builds:
            launcher(foreign.emulated(package, Counter), kernels[case.name], problem)()
            counts.append(Counter.each_item)
        ratios.append(counts[1] / counts[0])
        print(f"{case.name:26}{counts[0]:10.1f}{counts[1]:10.1f}{ratios[-1]:8.2f}", flush=True)
    print(f"{'geometric mean':46}{statistics.geometric_mean(ratios):8.2f}")
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spec", choices=["cpu:aarch64", "cpu:x86-64-v4"])
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--count", action="store_true")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no kernel {', '.join(unknown)}; there are: {', '.join(CASES)}")
    if options.count and options.spec != "cpu:aarch64":
        parser.error("only AArch64's instructions can be counted")
    with tempfile.TemporaryDirectory() as folder:
        cases = [CASES[name] for name in options.names or CASES]
        return int(bool((count if options.count else check)(cases, options.spec, Path(folder))))


if __name__ == "__main__":
    sys.exit(main())

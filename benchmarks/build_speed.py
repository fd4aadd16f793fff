"""Times builds beside clang 22 with upstream libclc, and beside nvcc, on all cores in one run.

usage: python benchmarks/build_speed.py [--repeat N] [--against PYTHON] [--no-peer] [--processor-time] [CASE...]

It needs clcbuild with its `test` extra. The peers are Debian's clang-22, lld-22 and libclc-22, and nvcc for `cubins`.
"""

import argparse
import contextlib
import functools
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clcbuild.execution.columns import table
from clcbuild.execution.limits import job_count
from workloads import corpus

HERE = Path(__file__).resolve().parent
SPECS = ("nvptx:sm_80", *(f"amdgcn:gfx{number}" for number in ("90a", "942", "1030", "1100", "1201")))
BACK_ENDS = {
    "setuptools": ("setuptools.build_meta", "", ""),
    "scikit-build-core": ("scikit_build_core.build", "[tool.scikit-build]\nwheel.cmake = false", ""),
    "hatchling": ("hatchling.build", "", "[tool.hatch.build.hooks.clcbuild]"),
}
SAXPY = "kernel void saxpy(global float *y, global float *x, float a) { int i = get_global_id(0); y[i] += a * x[i]; }"

Command = Sequence[str | Path]
Row = tuple[str, float, float | None]


class Bench:
    """A project in a temporary folder, with a cache of its own, for the clcbuild that `python` has."""

    def __init__(self, folder: Path, python: str, clock: Callable[[], float], *, with_peer: bool) -> None:
        self.folder, self.python, self.clock, self.with_peer = folder, python, clock, with_peer
        self.clcbuild = Path(python).with_name("clcbuild")
        self.build = (self.clcbuild, "build", "-o", "out")
        self.environment = {**os.environ, "CLCBUILD_CACHE_DIR": str(folder / "cache")}

    def project(self, sources: Sequence[str], keys: str = "", back_end: str = "setuptools") -> list[Path]:
        shutil.rmtree(self.folder / "cl", ignore_errors=True)
        for name in ("cl", "src/demo"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        (self.folder / "src/demo/__init__.py").touch()
        module, own, hook = BACK_ENDS[back_end]
        text = f'[build-system]\nrequires = []\nbuild-backend = "{module}"\n[project]\nname = "demo"\nversion = "1"\n'
        text += own
        if sources:
            text += '\n[tool.clcbuild]\npackage = "demo.kernels"\nsources = ["cl/*.cl"]\n'
            text += f"{keys or f'targets = {list(SPECS)}'}\n{hook}"
        (self.folder / "pyproject.toml").write_text(text)
        paths = [self.folder / "cl" / f"p{index}.cl" for index in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            path.write_text(source, encoding="utf-8")
        return paths

    def run(self, command: Command) -> None:
        result = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{command} failed:\n{result.stderr}")

    def time(self, *commands: Command) -> float:
        """The time to run all of `commands`, one on each core."""
        start = self.clock()
        with ThreadPoolExecutor(job_count()) as threads:
            list(threads.map(self.run, commands))
        return self.clock() - start

    def cold(self, command: Command = ()) -> float:
        for name in ("cache", "out", "build"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.time(command or self.build)

    def compile(self, paths: Sequence[Path]) -> Command:
        return [self.clcbuild, "compile", *paths, "-o", "out", "-t", ",".join(SPECS)]

    def peer(self, paths: Sequence[Path]) -> float | None:
        # The longest go first, as a good build tool would have them.
        ordered = sorted(paths, key=lambda path: -path.stat().st_size)
        return self.time(*(peer_command(path, spec) for path in ordered for spec in SPECS)) if self.with_peer else None


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peer_command(path: Path, spec: str) -> Command:
    target, arch = spec.split(":")
    triple, flags = {
        "nvptx": ("nvptx64--nvidiacl", [f"-march={arch}", "-S"]),
        "amdgcn": ("amdgcn-amd-amdhsa", [f"-mcpu={arch}"]),
    }[target]
    library = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"/usr/lib/clc/{triple}.bc"]
    common = ["clang-22", "-cl-std=CL1.2", "-O3", "-nogpulib", "-w", "-target", triple]
    return [*common, *flags, *library, path, "-o", path.with_suffix(f".{arch}")]


def real(names: Sequence[str]) -> list[str]:
    return [(corpus.corpus_folder() / name).read_text(encoding="utf-8") for name in names]


def kernels(count: int, salt: int = 0) -> str:
    """Filters with a loop, a branch and a math call each; `salt` changes only the middle one."""
    return "".join(
        f"""kernel void filter_{n}(global float *out, global const float *in, global const float *taps,
                       int size, int count) {{
  int i = get_global_id(0);
  if (i >= count)
    return;
  float sum = {n + salt * 1000 * (n == count // 2)}.5f;
  for (int j = 0; j < size; j++)
    sum += taps[j] * in[clamp(i + j - size / 2, 0, count - 1)];
  out[i] = {("exp", "sqrt", "log", "fabs")[n % 4]}(sum);
}}
"""
        for n in range(count)
    )


def classics(copies: int, salt: int = 0) -> str:
    """The ten kernels of `kernels/`, several times under other names; `salt` changes only one convolution."""
    paths = sorted(HERE.glob("kernels/*.cl"))
    names = "|".join(["normal_distribution", *(path.stem for path in paths)])
    text = "".join(f"#undef GROUP\n#undef TILE\n{path.read_text()}" for path in paths)
    joined = "".join(re.sub(rf"\b({names})\(", rf"\1_{copy}(", text) for copy in range(copies))
    edited, count = re.subn(r"(?s)(void convolution_0\(.*?float sum = )0", rf"\g<1>{salt}", joined, count=1)
    assert count
    return edited


def compare(bench: Bench, title: str, sources: Sequence[str]) -> Iterator[Row]:
    paths = bench.project(sources)
    peer = bench.peer(paths)
    yield f"{title}: build", bench.cold(), peer
    yield f"{title}: compile", bench.cold(bench.compile(paths)), peer


def corpus_case(bench: Bench) -> Iterator[Row]:
    yield from compare(bench, f"{len(corpus.PEER_FILES)} real files", real(corpus.PEER_FILES))


def small_case(bench: Bench) -> Iterator[Row]:
    yield from compare(bench, "one small file", [SAXPY])


def cubins_case(bench: Bench) -> Iterator[Row]:
    twins = [path.with_suffix(".cu") for path in sorted(HERE.glob("kernels/*.cl"))]
    keys = 'targets = ["nvptx:sm_80"]\ntarget.nvptx.cubin = ["sm_80", "sm_90"]'
    bench.project([twin.with_suffix(".cl").read_text() for twin in twins], keys)
    commands = [["nvcc", "-cubin", f"-arch=sm_{n}", twin, "-o", f"{twin.stem}.{n}"] for twin in twins for n in (80, 90)]
    yield "ten kernels to two cubins (nvcc)", bench.cold(), bench.time(*commands) if bench.with_peer else None


def edit_case(bench: Bench) -> Iterator[Row]:
    yield from edited(bench, "a file of 30 short filters", functools.partial(kernels, 30))
    yield from edited(bench, "a file of 30 classic kernels", functools.partial(classics, 3))


def long_case(bench: Bench) -> Iterator[Row]:
    yield from edited(bench, f"a file of {len(classics(16).splitlines())} lines", functools.partial(classics, 16))


def edited(bench: Bench, title: str, source: Callable[[int], str]) -> Iterator[Row]:
    (path,) = bench.project([source(0)])
    peer = bench.peer([path])
    yield title, bench.cold(), peer
    for salt, command in enumerate((bench.build, bench.compile([path])), start=1):
        path.write_text(source(salt))
        yield f"  one kernel edited: {command[1]}", bench.time(command), peer


def unchanged_case(bench: Bench) -> Iterator[Row]:
    bench.project(
        [SAXPY.replace("a * x", f"{n} * x") for n in range(50)], 'targets = ["nvptx:sm_80", "amdgcn:gfx1030"]'
    )
    bench.run(bench.build)
    commands = bench.build, (bench.python, "-c", "pass")
    ours, bare = (min(bench.time(command) for _ in range(5)) for command in commands)  # These are short, and so noisy.
    yield "nothing changed, 50 files (python -c pass)", ours, bare


def wheel_case(bench: Bench) -> Iterator[Row]:
    """The last column is the same wheel without our table. Isolation would time pip's downloads."""
    command = [bench.python, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "-w", "out", "."]
    for back_end in BACK_ENDS:
        bench.project([], back_end=back_end)
        plain = bench.cold(command)
        for title, sources in (("one small file", [SAXPY]), ("real files", real(corpus.PEER_FILES))):
            bench.project(sources, back_end=back_end)
            yield f"pip wheel, {back_end}, {title}", bench.cold(command), plain
        yield "  with a full cache", bench.time(command), plain


def untuned_case(bench: Bench) -> Iterator[Row]:
    """The peer cannot build these, since it has no images and no printf."""
    names = [name for name in corpus.IMAGE_AND_PRINTF_FILES if "transforms" in name or "bilateral" in name]
    bench.project(real(names))
    yield f"{len(names)} gputools files with images", bench.cold(), None
    azimuthal = HERE.parent / "examples" / "azimuthal"
    bench.environment["CLCBUILD_TARGETS"] = ",".join(SPECS)
    yield "pyFAI's CSR program, 8 files joined", bench.cold([*bench.build, azimuthal]), None
    del bench.environment["CLCBUILD_TARGETS"]


#: Runs the command in this process, and notes its own peak memory and that of its largest child.
_MEASURED = """import resource, runpy
try:
    runpy.run_module("clcbuild")
finally:
    print(*(resource.getrusage(who).ru_maxrss >> 10 for who in (0, -1)), file=open("memory", "w"), flush=True)"""


def scaling_case(bench: Bench) -> Iterator[Row]:
    """The last column is the time of a tenth of the work."""
    targets = 'targets = ["nvptx:sm_80", "amdgcn:gfx1030"]'
    shapes: dict[str, Callable[[int], object]] = {
        "files": lambda n: bench.project([kernels(1, salt) for salt in range(n)], targets),
        "kernels": lambda n: bench.project([kernels(2 * n)], targets),
        "variants": lambda n: bench.project(
            [kernels(1).replace("0.5f", "N")], f"{targets}\nprograms.p0.variants.N = {list(range(n))}"
        ),
    }
    for name, write in shapes.items():
        seconds, memory = [], []
        for count in (20, 200):
            write(count)
            seconds.append(bench.cold([bench.python, "-c", _MEASURED, *bench.build[1:]]))
            memory.append((bench.folder / "memory").read_text().split())
        megabytes = f"parent {memory[0][0]} to {memory[1][0]} MB, largest child {memory[1][1]} MB"
        yield f"ten times the {name} ({megabytes})", seconds[1], seconds[0]


CASES = {name.removesuffix("_case"): case for name, case in list(globals().items()) if name.endswith("_case")}


def measure(case: Callable[[Bench], Iterator[Row]], request: argparse.Namespace) -> list[tuple[Row, ...]]:
    """One run of a case. For each row, this clcbuild and any other take turns."""
    clock = processor_time if request.processor_time else time.perf_counter
    with contextlib.ExitStack() as stack:
        runs = []
        for python in filter(None, (sys.executable, request.against)):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            runs.append(case(Bench(folder, python, clock, with_peer=not (runs or request.no_peer))))
        return list(zip(*runs, strict=True))


def best(runs: Sequence[tuple[Row, ...]]) -> list[str]:
    """The cells for the runs of one row."""
    own, *against = zip(*runs, strict=True)
    ours = min(seconds for _, seconds, _ in own)
    other = min((seconds for _, _, seconds in own if seconds), default=None)
    cells = [own[0][0], f"{ours:.3f}", *((f"{other:.3f}", f"{other / ours:.2f}") if other else ("", ""))]
    for rows in against:
        theirs = min(seconds for _, seconds, _ in rows)
        cells += [f"{theirs:.3f}", f"{ours / theirs:.2f}"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--against", type=os.path.abspath, metavar="PYTHON", help="also time the clcbuild that it has")
    parser.add_argument("--no-peer", action="store_true", help="leave out clang with libclc, and nvcc")
    parser.add_argument("--processor-time", action="store_true", help="not elapsed time, for a busy machine")
    request = parser.parse_args()
    rows = [[f"{job_count()} cores, best of {request.repeat}", "clcbuild (s)", "other (s)", "other / clcbuild"]]
    rows[0] += ["against (s)", "clcbuild / against"] if request.against else []
    for name in request.cases or CASES:
        runs = [measure(CASES[name], request) for _ in range(request.repeat)]
        rows += map(best, zip(*runs, strict=True))
    print(*table(rows), sep="\n")


if __name__ == "__main__":
    main()

"""Builds the hardware kit: a folder that tests and times clcbuild's output on a GPU machine that has no clcbuild.

    python benchmarks/build_kit.py OUTPUT [-t SPEC]...

docs/internals/hardware-kit.md says how to run it.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import gpu_launch
import launch_timing
from clcbuild.build import Registry, Resources, build_package, read_settings
from clcbuild.errors import BuildError
from workloads import math_loops, probes, round_trips, sub_groups, torch_op
from workloads.accuracy.intervals import tabulate
from workloads.accuracy.kernels import Form
from workloads.accuracy.table import families

HERE = Path(__file__).resolve().parent
MARKER = "accuracy.json"
_COPIED = ("gpu_launch", "launch_timing", "opencl_launch")
_WORKLOADS = ("__init__", "classic_kernels", "math_loops", "probes", "ranks", "round_trips", "sub_groups", "torch_op")
_HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
_WIDTHS = {"half": (1, 2), "float": (1,), "double": (1,)}  # Pairs of halves have instructions of their own.


class Project:
    """Sources in a folder, and their table."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.programs: dict[str, dict[str, Any]] = {}

    def add(self, name: str, source: str, **settings: Any) -> None:
        (self.folder / f"{name}.cl").write_text(source)
        self.programs[name] = {"sources": [f"{name}.cl"], **settings}


def add_accuracy(project: Project, output: Path, functions: str, samples: int) -> Iterator[dict[str, Any]]:
    """Adds the kernels and writes the inputs with their allowed results. Yields each case's entry for the index."""
    (output / "accuracy").mkdir()
    programs: dict[tuple[str, tuple[str, ...]], list[Form]] = {}
    for family, cases in families().items():
        for case in cases:
            if re.fullmatch(functions, case.function.name):
                programs.setdefault((family, case.options), []).extend(Form(case, n) for n in _WIDTHS[case.type])
    for number, ((family, options), forms) in enumerate(programs.items()):
        program = f"accuracy_{family}_{number}"
        project.add(program, _HALF + "".join(form.source() for form in forms), options=list(options))
        for index, case in enumerate(dict.fromkeys(form.case for form in forms)):
            file = f"accuracy/{number}-{index}.npz"
            np.savez_compressed(output / file, **tabulate(case, samples))
            kernels = {str(form): form.width for form in forms if form.case == case}
            yield {"name": " ".join([str(case), *case.function.options]), "program": program, "file": file} | {
                "kernels": kernels
            }


def add_probes(project: Project, targets: Sequence[str], registry: Registry) -> None:
    """For each GPU that the emulator has, and for the emulator."""
    (emulator,) = {spec.target for spec in registry.resolve(["emulator"], {})}
    emulated = {arch.name for arch in emulator.archs()}
    specs = [spec for spec in registry.resolve(targets, {}) if spec.arch.name in emulated]
    for kind in probes.PROBES:
        if gpus := [spec for spec in specs if spec.target.device_kind == kind]:
            both = [name for spec in gpus for name in (str(spec), f"emulator:{spec.arch.name}")]
            project.add(f"probes_{kind}", probes.source(kind), std="CL3.0", targets=both)


def build_kit(output: Path, targets: Sequence[str], functions: str, samples: int, elements: Sequence[str]) -> None:
    if output.exists() and any(output.iterdir()) and not (output / MARKER).is_file():
        raise BuildError(f"{output} exists and is not a kit; choose another folder")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as work:
        kit, project, registry = Path(work, "kit"), Project(Path(work)), Registry()
        shutil.copytree(HERE / "kit", kit, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(HERE / "kernels", kit / "kernels")
        (kit / "workloads").mkdir()
        for module in (*_COPIED, *(f"workloads/{name}" for name in _WORKLOADS)):
            shutil.copy(HERE / f"{module}.py", kit / f"{module}.py")
        (kit / MARKER).write_text(json.dumps(list(add_accuracy(project, kit, functions, samples)), indent=1))
        amd = [spec.replace("amdgcn", "amdgcn-opencl") for spec in targets if spec.partition(":")[0] == "amdgcn"]
        everywhere = [*targets, "opencl", *amd]
        for path in sorted((HERE / "kernels").glob("*.cl")):
            project.add(path.stem, path.read_text(), targets=everywhere)
        project.add("portable", (kit / "portable.cl").read_text(), targets=["opencl"])
        project.add("blas", launch_timing.SOURCE, targets=everywhere, **gpu_launch.with_cubins(targets))
        project.add("blas_ptx", launch_timing.SOURCE)
        project.add("echo", round_trips.SOURCE)
        project.add("features", (kit / "features.cl").read_text(), std="CL3.0")
        project.add("sub_groups", sub_groups.source(sub_groups.once_each(functions)), std="CL3.0")
        (kit / "functions.txt").write_text(functions)
        project.add("throughput", math_loops.source(functions))
        for element in elements:
            project.add(
                f"operators_{element}", torch_op.SOURCE.read_text(), std="CLC++2021", defines={"ELEMENT": element}
            )
        add_probes(project, targets, registry)
        project.add("work_items", (kit / "work_items.cl").read_text(), targets=["nvptx-opencl:sm_60"])
        settings = read_settings({"targets": list(targets), "programs": project.programs})
        build_package(settings, project.folder, kit / "compiled", Resources(registry))
        if output.exists():
            output.rename(Path(work, "old"))
        kit.rename(output)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("-t", "--target", action="append", help="repeatable; by default nvptx and cpu")
    parser.add_argument(
        "--functions", default=".*", help="a regular expression for the whole names of math and sub-group functions"
    )
    parser.add_argument("--samples", type=int, default=2000, help="inputs for each overload, besides its edge cases")
    parser.add_argument(
        "--elements",
        nargs="*",
        choices=torch_op.ELEMENTS,
        default=list(torch_op.ELEMENTS),
        help="the types of examples/torch_op",
    )
    options = parser.parse_args(argv)
    targets = options.target or ["nvptx", "cpu"]
    try:
        build_kit(options.output.absolute(), targets, options.functions, options.samples, options.elements)
    except BuildError as error:
        print(error, file=sys.stderr)
        return 1
    size = sum(path.stat().st_size for path in options.output.rglob("*") if path.is_file())
    print(f"{options.output} has {size / 1e6:.1f} MB. On the GPU machine, run: python {options.output.name}/run.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""The hardware kit builds, runs without clcbuild, and notices wrong results."""

import ctypes.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import build_kit
from support.building import import_package
from support.nvidia import nvidia_file
from support.opencl import opencl_device
from support.pocl import pocl_queue
from workloads.probes import PROBES

HOME_ONLY = ("clcbuild", "gmpy2", "mpmath", "scipy", "llvmlite", "torch", "jax")


def python(*arguments, **settings):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **settings)


@pytest.fixture(scope="module")
def kit(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit") / "kit"
    targets = [f"--target={spec}" for spec in (build.spec, "nvptx:sm_80", "amdgcn:gfx1100")]
    functions = "sqrt|frexp|sub_group_(shuffle|ballot)"
    smaller = ["--functions", functions, "--samples", "200", "--elements", "float"]
    assert build_kit.main([str(folder), *targets, *smaller]) == 0
    return folder


@pytest.fixture
def run_on_cpu(tmp_path):
    """Runs a kit where the packages that built it cannot be imported."""
    for name in HOME_ONLY:
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    return lambda kit, *more: python(kit / "run.py", "--device", "cpu", "--scale", "0.01", *more, env=environment)


def test_it_runs_on_the_cpu_without_clcbuild(kit, run_on_cpu):
    result = run_on_cpu(kit, "--patience", "10")
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"(?m)^ok +sqrt +half 0\.\d\d ulp, float 0\.\d\d ulp, double 0\.\d\d ulp", result.stdout)
    assert "47 passed, 0 failed" in result.stdout


@pytest.mark.parametrize(("steps", "passes"), [(2, True), (4, False)])
def test_results_are_held_to_the_specifications_bound(kit, run_on_cpu, tmp_path, steps, passes):
    """The CPU's square root is correctly rounded, and the bound is 3 ulp."""
    copy = shutil.copytree(kit, tmp_path / "moved")
    file = next(
        copy / case["file"] for case in json.loads((kit / "accuracy.json").read_text()) if case["name"] == "sqrt-float"
    )
    table = dict(np.load(file))
    row = np.flatnonzero(table["in0"] == 2)[0]
    table["out0"].view(np.int32)[row] += steps
    np.savez(file, **table)
    result = run_on_cpu(copy, "accuracy")
    assert result.returncode == (0 if passes else 1)
    assert ("FAIL sqrt-float, width 1: 1 of" in result.stdout) != passes


def test_a_section_that_overruns_is_stopped(kit, run_on_cpu):
    result = run_on_cpu(kit, "classic", "--patience", "0.0001")
    assert result.returncode == 1
    assert "FAIL stopped after" in result.stdout


def test_a_part_that_fails_crashes_or_hangs_loses_only_its_own_result(kit, run_on_cpu, tmp_path):
    copy = shutil.copytree(kit, tmp_path / "moved")
    (copy / "questions.py").write_text("""if True:
        import os, time
        def parts(machine):
            for title, check in {"raises": lambda: 1 / 0, "crashes": os.abort, "hangs": lambda: time.sleep(99)}.items():
                yield from [(title, check), (f"after it {title}", lambda: True)]""")
    result = run_on_cpu(copy, "questions", "--patience", "0.4")
    verdicts = re.findall(r"(?m)^(ok|FAIL) +([\w ]+)", result.stdout)
    kinds = ("raises", "crashes", "hangs")
    assert verdicts == [verdict for kind in kinds for verdict in (("FAIL", kind), ("ok", f"after it {kind}"))]
    assert (result.returncode, "ZeroDivisionError" in result.stdout) == (1, True)


@pytest.mark.skipif(not ctypes.util.find_library("OpenCL"), reason="needs the system's OpenCL loader")
def test_it_runs_on_an_opencl_device(kit):
    name = opencl_device(import_package(kit / "compiled"), "intel").name
    result = python(kit / "run.py", "--device", name, "--scale", "0.01")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "18 passed, 0 failed" in result.stdout
    assert re.search(r"waiting once +clcbuild .* PyOpenCL", result.stdout)


def on_stand_in(kit, kind, *sections, **settings):
    result = python(Path(__file__).with_name("on_stand_in.py"), kit, kind, *sections, **settings)
    assert result.returncode == 0, result.stderr
    assert "FAIL" not in result.stdout, result.stdout
    return result.stdout


def test_it_runs_on_the_stand_in_driver(kit):
    sections = "arguments", "arrays", "lanes", "frameworks", "launches", "questions", "accuracy", "traced"
    report = on_stand_in(kit, "cuda", *sections)
    assert len(re.findall(r"(?m)^ok ", report)) == 48
    assert "the largest grid: [2147483647, 65535, 65535]" in report
    assert "does CUDA load a parameter marked .ptr .global: yes" in report
    assert "ok mul.rn and add.rn stay apart" in report
    assert re.search(r"clcbuild, prepared .*x as fast", report)


def test_nvccs_twins_run_beside_our_kernels(kit):
    path = os.pathsep.join([str(nvidia_file("*/bin/nvcc").parent), os.environ["PATH"]])
    report = on_stand_in(kit, "cuda", "classic", "operators", "throughput", env=os.environ | {"PATH": path})
    assert len(re.findall(r"from nvcc matches NumPy", report)) == 16
    assert re.search(r"sqrt_double +clcbuild.*nvcc.*x as fast", report)


@pytest.mark.parametrize("kind", PROBES)
def test_each_probe_runs_on_the_gpu_and_on_the_emulator(kit, kind):
    """The stand-in's GPU is the emulator too, so it errs as much as the model allows."""
    report = on_stand_in(kit, kind, "emulator")
    assert len(re.findall(r"(?m)^ok ", report)) == len(PROBES[kind])
    assert "ok double a / b: bit for bit" in report
    assert re.search(r"rcp\S*: up to 100% of the modelled error", report)


def test_a_gpu_that_differs_from_the_emulator_is_noticed(kit):
    code = """
import emulator, numpy as np
# The same, a zero's sign, inside, outside, NaN for a number, a number for NaN, another NaN
found = np.float32([1, -0.0, 2.5, 3.5, np.nan, 1, -np.nan])
exact = np.float32([1, 0, 2, 2, 2, np.nan, np.nan])
errors = np.float32([0, 0, 1, 1, 1, 0, 0])
print(*emulator.judge(found, exact, exact - errors, exact + errors))
"""
    result = python("-c", code, cwd=kit)
    assert result.stdout == "[1 3 4 5] up to 50% of the modelled error, but 1 NaNs have other bits\n", result.stderr


def test_a_folder_that_is_not_a_kit_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    result = python(build_kit.__file__, tmp_path)
    assert (result.returncode, "is not a kit" in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_its_opencl_calls_work_on_pocl(kit):
    pocl_queue()
    vendor, *_ = list(Path("/etc/OpenCL/vendors").glob("pocl*.icd")) or pytest.skip("needs PoCL's own library")
    code = f"""
import machine, opencl, questions, run
library, source = {vendor.read_text().strip()!r}, open("work_items.cl").read()
pocl = opencl.OpenCL(library)
wrong = pocl.binary(pocl.build(source.replace("get_group_id", "get_num_groups")))
for part in questions.opencl_parts(library, lambda: wrong):
    if "small" in part[0] or "work_dim" in part[0]:
        print(*(status or "figure" for status, _ in run.part_lines(machine.Machine("cpu", 1), part)))
pocl.build("nonsense")
"""
    result = python("-c", code, cwd=kit)
    assert result.stdout.split() == ["figure", "ok", "FAIL"], result.stderr
    assert re.search("(?s)DriverError: clBuildProgram.*nonsense", result.stderr)

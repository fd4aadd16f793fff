"""The generated stubs, as mypy reads them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clcbuild.runtime import PROGRAM_METHODS
from clcbuild.runtime.programs import Program
from support.building import build_files

FILES = {
    "blas.cl": """
        typedef struct { int a; } record;
        kernel void saxpy(global float *y, global const float *x, float a, int n) {}
        kernel void all_kinds(local int *room, int2 v, record r, read_only image2d_t image, sampler_t sampler) {}
        kernel void odd(int lambda, int self, int stream, int lambda_, int None, int __x, int a$b) {}
        kernel void words(int device, int self, int in) {}
        kernel void lambda(void) {}
        kernel void variant(void) {}
        kernel void opencl(void) {}
        kernel void Local(local int *room) {}
        kernel void list(void) {}
    """,
    "typed.cl": "kernel void fill(global int *out, T value) { *out = N; }",
    "class.cl": "kernel void k(void) {}",
    "devices.cl": "kernel void k(void) {}",
    "list.cl": "kernel void k(void) {}",
    "str.cl": "kernel void k(void) {}",
    "a-b.c.cl": "kernel void k(void) {}",
    "empty.cl": "",
}
CALLS = """
import array
from kernels import Device, DeviceError, Image, Local, Sampler, Strided, blas, devices, programs, typed

y = array.array("f")
blas.saxpy(y, b"", 2.0, 4, global_size=4)
blas.saxpy(y, None, 2, 4, global_size=(4, 4), local_size=[2, 2], global_offset=(0, 0), device="cuda:0", stream=3)
blas.saxpy.prepare(y, y, 2.0, 4, global_size=4)()
blas.saxpy(y, Strided(y), n=4, a=2.0, global_size=4, device=Device())
blas.saxpy.jax(y, x=y, a=2.0, n=4, global_size=4).block_until_ready()
blas.words(1, self=2, in_=3, global_size=1)
blas.all_kinds(Local(4), (1, 2), b"", Image(y), Sampler(), global_size=1)
blas.odd(1, 2, 3, 4, 5, 6, 7, global_size=1, stream=None)
blas.Local(Local(4), global_size=1)
blas.list(global_size=1)
blas["lambda"](global_size=1)
blas.opencl(object())
programs["class"]["k"](global_size=1)
typed.variant(T="float", N=3).fill(y, 0.5, global_size=1)
typed.variant(T="int2", N=3).fill(y, (1, 2), global_size=1)
image: bytes = blas.saxpy.binary("nvptx:sm_80")
usable: bool = devices()[0].usable
failure: type[RuntimeError] = DeviceError

blas.saxpy(y, y, 2.0, global_size=4)  # wrong
blas.saxpy(y, y, 2.0, 4, 5, global_size=4)  # wrong
blas.saxpy(y, y, 2.0, 4)  # wrong
blas.saxpy(y, y, 2.0, 4.5, global_size=4)  # wrong
blas.saxpy(y, y, "2", 4, global_size=4)  # wrong
blas.saxpy(y, [1.0], 2.0, 4, global_size=4)  # wrong
blas.saxpy(y, y, 2.0, m=4, global_size=4)  # wrong
blas.saxpy(y, y, a=2.0, n=4.5, global_size=4)  # wrong
blas.saxpy.jax(y, y, 2.0, 4, global_size=4, stream=3)  # wrong
blas.saxpy(y, y, 2.0, 4, n=4, global_size=4)  # wrong
blas.saxpy(y, y, 2.0, 4, global_size=4.0)  # wrong
blas.saxpy(y, y, 2.0, 4, global_size=4, device=0)  # wrong
blas.saxpy.prepare(y, 2.0, 4, global_size=4)  # wrong
blas.sapxy(y, y, 2.0, 4, global_size=4)  # wrong
blas.all_kinds(4, (1, 2), b"", y, Sampler(), global_size=1)  # wrong
blas.all_kinds(Local(4), 1, b"", y, Sampler(), global_size=1)  # wrong
blas.all_kinds(Local(4), (1, 2), b"", y, 0, global_size=1)  # wrong
blas.odd(1, 2, 3, global_size=1)  # wrong
typed.fill(y, None, global_size=1)  # wrong
from kernels import bals  # wrong
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    typed = {"variants": {"T": ["float", "int2"]}, "runtime-defines": {"N": "int"}}
    return build_files(tmp_path_factory.mktemp("stubs"), FILES, targets=["nvptx:sm_80"], programs={"typed": typed})


def test_mypy_accepts_right_calls_and_refuses_wrong_ones(package, tmp_path, request):
    pytest.importorskip("mypy")
    shutil.copytree(Path(package.__file__).parent, tmp_path / "kernels")
    (tmp_path / "calls.py").write_text(CALLS)
    cache = request.config.cache.mkdir("mypy")
    command = [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={cache}", "calls.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = {f"calls.py:{number}" for number, line in enumerate(CALLS.split("\n"), 1) if line.endswith("# wrong")}
    assert set(re.findall(r"(?m)^(\S+:\d+): error", report)) == wrong, report


def test_names_that_cannot_be_attributes_are_reached_by_key(package):
    assert package.programs["class"]["k"].__name__ == package.programs["a-b.c"].k.__name__ == "k"
    assert list(package.programs["devices"]) == ["k"]
    assert callable(package.devices)
    assert package.blas["variant"].__doc__ == "__kernel void variant()"
    assert package.blas.variant() is package.blas


def test_the_stubs_know_every_name_that_a_program_keeps_for_itself():
    assert {name for name in dir(Program) if not name.startswith("_")} == set(PROGRAM_METHODS)

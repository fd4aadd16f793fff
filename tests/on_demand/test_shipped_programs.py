"""A package with `on-demand` programs, away from its project."""

import importlib.util
import json
import pickle
import shutil
import sys

import numpy as np
import pytest

from clcbuild.build import Resources, build_package, read_settings
from clcbuild.errors import BuildError
from support.building import import_package, registry
from support.opencl import opencl_device
from support.projects import CPU, FILL, PTX, filled, python, write

TYPES = ["char", "uchar", "short", "ushort", "int", "uint", "long", "float"]
FILES = {
    "cl/total.cl": """#include "../../shared/size.h"
        kernel void total(global int *out, global const int *in) {
          local int copy[SIZE];
          copy[get_local_id(0)] = in[get_local_id(0)];
          barrier(CLK_LOCAL_MEM_FENCE);
          if (get_local_id(0) == 0) { *out = START; for (int i = 0; i < SIZE; i++) *out += copy[i]; }
        }""",
    "../shared/size.h": "#define SIZE (N + MORE)",
    "cl/convert.cl": "kernel void convert(global A *a, global const B *b) { *a = (C)(D)(E)(F)(*b / SCALE); }",
    "cl/absolute.cl": "#include HEADER\nkernel void fill(global int *p) { *p = fabs((float)VALUE); }",
    "cl/unused.txt": "secret",
    "headers/one.h": "#define VALUE 1",
    "headers/two.h": "#define VALUE 2",
    "own/fabs.cl": "__attribute__((overloadable)) float fabs(float x) { return 10 * x; }",
    "templates.py": "import words\ndef power(exponent): return words.FILL.replace('VALUE', str(2 ** exponent))",
    "words.py": f"FILL = {FILL!r}",
}
PROGRAMS = {
    "total": {"sources": ["cl/total.cl"], "variants": {"N": [2]}, "runtime-defines": {"START": "int"}},
    "convert": {
        "sources": ["cl/convert.cl"],
        "variants": dict.fromkeys("ABCDEF", TYPES) | {"SCALE": [1.0, 0.5]},
        "only-variants": [],
    },
    "absolute": {
        "sources": ["cl/absolute.cl"],
        "include-dirs": ["headers"],
        "overrides": ["own"],
        "variants": {"header": {"one": {"HEADER": '"one.h"'}, "two": {"HEADER": '"two.h"'}}},
        "exclude-variants": [{"header": "two"}],
    },
    "power": {"generator": "templates:power", "variants": {"exponent": [1]}, "targets": [PTX]},
}
WIDE = dict.fromkeys("CDEF", "float")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    top = tmp_path_factory.mktemp("shipped")
    root = write(top / "gone/project", FILES)
    table = {"package": "kernels", "targets": [CPU], "on-demand": True, "options": ["-DMORE=0"], "programs": PROGRAMS}
    build_package(read_settings(table), root, top / "site/kernels", Resources(registry()))
    shutil.rmtree(top / "gone")
    return top / "site/kernels"


@pytest.fixture
def without_clcbuild(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *rest: None if name == "clcbuild" else find(name))


def total(kernels, count, **keywords):
    out, values = np.zeros(1, np.int32), np.arange(1, count + 1, dtype=np.int32)
    kernels.total.variant(N=count, START=100).total(out, values, global_size=count, local_size=count, **keywords)
    return out[0]


def test_a_local_array_is_sized_from_the_input(folder):
    kernels = import_package(folder)
    assert [total(kernels, count) for count in (2, np.int64(9))] == [103, 145]
    assert (
        kernels.total.variant(N=9)
        is kernels.total.variant(N=9.0)
        is pickle.loads(pickle.dumps(kernels.total.variant(N=9)))
    )


def test_one_of_half_a_million_variants_is_compiled_with_none_built_ahead(folder):
    kernels, out = import_package(folder), np.zeros(1, np.float32)
    assert not list(folder.glob("_binaries/*convert/*.so"))
    # The table's scales are floats, so this one is too and does not divide as an integer.
    kernels.convert.variant(A=out.dtype, B="unsigned char", SCALE=2, **WIDE).convert(out, np.uint8([5]), global_size=1)
    assert out[0] == 2.5
    with pytest.raises(TypeError, match=r"choose a variant first.*on demand: any A, B"):
        kernels.convert.convert  # noqa: B018


def test_headers_overrides_and_generators_are_shipped_and_nothing_else(folder):
    kernels = import_package(folder)
    assert filled(kernels.absolute.variant(header="two").fill) == 20
    assert [filled(kernels.power.variant(exponent=each).fill) for each in (1, 5)] == [2, 32]
    everything = b"".join(path.read_bytes() for path in folder.glob("_binaries/*/*"))
    assert b"secret" not in everything and str(folder.parent.parent).encode() not in everything


@pytest.mark.parametrize(
    ("program", "choice", "error", "message"),
    [
        ("total", {"N": "1]; evil("}, TypeError, "N must be a number"),
        ("total", {"N": 2.5}, TypeError, "N must be an integer"),
        ("total", {"N": None}, TypeError, "not NoneType"),
        ("total", {"M": 3}, ValueError, "there is no key 'M'; there is: N, START"),
        ("convert", {"A": "int\n#error"}, ValueError, "A must be a number, a name or a type"),
        ("convert", {"A": "int *p) {"}, ValueError, "A must be a number, a name or a type"),
        ("convert", {"A": "int"}, ValueError, "also needs B, C, D, E, F, SCALE"),
        ("absolute", {"header": "three"}, ValueError, "header must be 'one' or 'two'"),
    ],
)
def test_a_callers_value_stays_a_value(folder, program, choice, error, message):
    with pytest.raises(error, match=message):
        import_package(folder).programs[program].variant(**choice)


def test_a_value_that_does_not_compile_gets_the_compilers_message(folder):
    with pytest.raises(BuildError, match=r"total\(N=-1\).*\ncl/total.cl:3:.*negative size"):
        import_package(folder).total.variant(N=-1).total  # noqa: B018


def test_without_clcbuild_an_opencl_driver_compiles(folder, without_clcbuild):
    kernels = import_package(folder)
    device, out = opencl_device(kernels, "pocl"), np.zeros(1, np.int16)
    assert [total(kernels, count, device=device) for count in (2, 9)] == [103, 145]
    convert = kernels.convert.variant(A="short", B="int", SCALE=0.25, **WIDE).convert
    convert(out, np.int32([3]), global_size=1, device=device)
    assert out[0] == 12
    with pytest.raises(kernels.DeviceError, match=r"not built for cpu.*install clcbuild, or launch it on an opencl"):
        total(kernels, 9)


def test_with_neither_the_error_says_what_to_install(folder, tmp_path):
    script = "from kernels import total; total.variant(N=2).total; total.variant(N=9)"
    said = python("-S", "-c", script, cwd=folder.parent, env={"OCL_ICD_VENDORS": str(tmp_path)}, status=1)
    assert "total.variant(N=9) was not built. To have it compiled, install clcbuild, or an opencl driver" in said


def test_another_release_runs_what_it_compiles_on_its_own_runtime(folder, tmp_path):
    index = shutil.copytree(folder, tmp_path / "kernels") / "_clcbuild.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"runtime": "another", "clcbuild": "0.0.9"}))
    kernels = import_package(index.parent)
    cpu, kernel = kernels.Device("cpu"), kernels.total.variant(N=9).variant(START=0).total
    out, values = cpu.zeros(1, "int32"), cpu.array(np.ones(9, np.int32))
    pickle.loads(pickle.dumps(kernel))(out, values, global_size=9, local_size=9, device=cpu)
    assert (out.get()[0], total(kernels, 9), filled(kernels.power.variant(exponent=5).fill)) == (9, 145, 32)
    with pytest.raises(kernels.DeviceError, match="cannot use cuda"):
        kernel(out, values, global_size=9, device="cuda:77")
    with pytest.raises(kernels.DeviceError, match=r"install clcbuild==0\.0\.9"):
        filled(kernels.power.fill)


def test_a_zip_file_compiles_too(folder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(shutil.make_archive(tmp_path / "app", "zip", folder.parent))
    try:
        assert total(importlib.import_module("kernels"), 9) == 145
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "kernels"]:
            del sys.modules[name]

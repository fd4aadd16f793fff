"""With -g, a library tells debuggers and profilers its source lines."""

import fnmatch
import io
import shutil
import sys

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from support.building import build_files
from support.projects import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only libraries for Linux have them")

FILES = {
    "scale.h": """float scaled(float x) {
  return x * 3 + 1;
}""",
    "main.cl": """#include "scale.h"
kernel void plain(global float *p) {
  size_t i = get_global_id(0);
  p[i] = scaled(p[i]);
}
kernel void waits(global float *p) {
  local float shared[64];
  float own[4];
  int l = get_local_id(0);
  for (int k = 0; k < 4; k++)
    own[k] = sqrt(p[l] + k);
  shared[l] = own[0] + own[3];
  barrier(CLK_LOCAL_MEM_FENCE);
  p[l] = shared[63 - l];
}
__attribute__((noinline)) void put(global int *p) {
  *p = 1;
}
kernel void crashes(ulong address) {
  put((global int *)address);
  *(global int *)(address + 64) = 2;
}""",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lines")


@pytest.fixture(scope="module")
def package(folder, build):
    if build.is_foreign:
        pytest.skip("needs a library that this machine loads")
    return build_files(folder, FILES, targets=[build.spec], options=["-g"], target={"cpu": {"gangs": "always"}})


def lines_by_function(library):
    elf = ELFFile(io.BytesIO(library))
    info = elf.get_dwarf_info()
    rows = []
    for program in map(info.line_program_for_CU, info.iter_CUs()):
        names = [entry.name.decode() for entry in program["file_entry"]]
        states = filter(None, (entry.state for entry in program.get_entries()))
        rows += [(state.address, f"{names[state.file - 1]}:{state.line}") for state in states]
    return {
        symbol.name: {line for address, line in rows if 0 <= address - symbol["st_value"] < symbol["st_size"]}
        for symbol in elf.get_section_by_name(".symtab").iter_symbols()
    }


def test_single_work_items_and_gangs_have_their_lines(package, build):
    found = lines_by_function(package.main.plain.binary(build.spec))
    expected = {"plain": {"scale.h:2", "main.cl:4"}, "waits": {"main.cl:11", "main.cl:12", "main.cl:14"}}
    for kernel, lines in expected.items():
        for kind in ("item", "gang") if kernel == "waits" else ("gang",):
            names = fnmatch.filter(found, f"*{kind}*.{kernel}")
            assert lines <= set().union(*map(found.get, names))


def test_the_results_are_the_same(package):
    values = np.arange(64, dtype=np.float32)
    package.main.plain(values, global_size=64)
    assert values.tolist() == list(range(1, 192, 3))
    expected = (np.sqrt(values) + np.sqrt(values + 3))[::-1]
    package.main.waits(values, global_size=64, local_size=64)
    np.testing.assert_allclose(values, expected, rtol=1e-6)


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_shows_where_a_kernel_crashed(package, folder):
    name = package.__path__[0].rpartition("/")[2]
    script = f"import {name}; {name}.main.crashes(8, global_size=1)"
    commands = ["-iex", "set debuginfod enabled off", "-ex", "run", "-ex", "backtrace 2"]
    said = run("gdb", "-nx", "-batch", *commands, "--args", sys.executable, "-c", script, cwd=folder)
    assert "main.cl:17" in said and "*p = 1;" in said and "main.cl:20" in said

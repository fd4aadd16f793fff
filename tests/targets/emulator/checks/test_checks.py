"""The checks' settings, the device's own arrays, and the text of reports."""

import re
import shlex

import numpy as np
import pytest

from clcbuild.errors import BuildError
from clcbuild_amdgcn.processors import local_memory
from clcbuild_emulator import Emulator
from clcbuild_emulator.emulator_records import CHECKS, hardware
from support.building import build_files
from support.projects import ROOT

VARIABLE = "CLCBUILD_EMULATOR_WITHOUT_CHECKS"
SOURCE = """\
kernel void copy(global int *to, global const int *from, int shift) {
  to[get_global_id(0)] = from[get_global_id(0) + shift];
}
kernel void fill(global int *to, int step) { to[step * get_global_id(0)] = get_global_id(0); }
kernel void fours(global int4 *to) { to[get_global_id(0)] += 1; }
kernel void rows(global int *to, int stride) { to[stride * get_global_id(1) + get_global_id(0)] = 1; }
kernel void paint(write_only image2d_t picture, int x) {
  write_imagef(picture, (int2)(x, 0), (float4)(get_global_id(0) / 2.0f));
}
kernel void reverse(global int *values, local int *room) {
  room[get_local_id(0)] = values[get_local_id(0)];
  values[get_local_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)];
}
"""


@pytest.fixture(scope="module")
def package(build):
    return build.package(SOURCE, targets=["emulator:sm_80", "emulator:cypress"])


@pytest.fixture
def device(package):
    return package.Device("emulator:sm_80")


def test_a_report_reads_like_a_compilers(tmp_path):
    files = {
        "größe.cl": '\ufeff#include "lib/put.h"\r\nkernel void k(global int *out) {\r\n\t/* é */ put(out);\r\n}\r\n',
        "lib/put.h": "void put(global int *to) { to[get_global_id(1)] = 1; }\n",
    }
    package = build_files(tmp_path, files, targets=["emulator:sm_80", "emulator:gfx90a"], sources=["größe.cl"])
    for device in ("emulator:sm_80", "emulator:gfx90a"):
        with pytest.raises(package.KernelError) as raised:
            sizes = {"global_size": (1, 4), "local_size": (1, 2), "global_offset": (7, 0)}
            package.programs["größe"].k(np.zeros(3, np.int32), **sizes, device=device)
        assert str(raised.value).splitlines() == [
            "lib/put.h:1:49: error: k: out-of-bounds write at byte 12 of 'out', which has 12 bytes, "
            "in the work-item (7, 3, 0)",
            "    1 | void put(global int *to) { to[get_global_id(1)] = 1; }",
            "      |                                                 ^",
            "größe.cl:3:11: note: 'put' is called here",
            "    3 |         /* é */ put(out);",
            "      |                 ^",
            "note: that is element 3, outside the 3 that it has",
            "note: the work-item (7, 3, 0) has the local id (0, 1, 0) in the group (0, 1, 0)",
        ]


def test_an_empty_array_remembers_what_has_been_written(package, device):
    def unwritten(array):
        with pytest.raises(package.KernelError, match="uninitialised") as raised:
            package.main.copy(device.empty(8, "int32"), array, 0, global_size=8)
        return int(re.search(r"at byte (\d+) of 'from'", str(raised.value))[1]) // 4

    array = device.empty(8, "int32")
    assert unwritten(array) == 0
    array[:3].set(np.arange(3, dtype=np.int32))
    assert unwritten(array) == 3
    package.main.fill(array[3:], 2, global_size=3)
    assert unwritten(array) == 4
    copied = device.zeros(8, "int32")
    copied.set(array)
    assert unwritten(copied) == 4
    package.main.fill(array[4:], 2, global_size=2)
    package.main.copy(copied, array, 0, global_size=8)
    assert copied.get().tolist() == [0, 1, 2, 0, 0, 1, 1, 2]


def test_a_view_has_bounds_and_an_alignment_of_its_own(package, device):
    array = device.zeros(16, "int32")
    with pytest.raises(package.KernelError, match="read at byte 16 of 'from', which has 16 bytes"):
        package.main.copy(array[:4], array[4:8], 1, global_size=4)
    with pytest.raises(package.KernelError, match="misaligned read at byte 0 of 'to'"):
        package.main.fours(array[1:5], global_size=1)


def test_arguments_that_overlap_can_race(package, device):
    values = np.arange(65, dtype=np.int32)
    package.main.copy(values, values, 0, global_size=64, device=device)
    with pytest.raises(package.KernelError, match="data race"):
        package.main.copy(values[:64], values[1:], 0, global_size=64, device=device)


def test_a_strided_view_ends_with_its_last_element(package, device):
    view = package.Strided(np.zeros((4, 8), np.int32)[:, :3])
    package.main.rows(view, 8, global_size=(3, 4), device=device)
    with pytest.raises(package.KernelError, match=r"write at byte 108 of 'to', which has 108 bytes.*\(3, 3, 0\)"):
        package.main.rows(view, 8, global_size=(4, 4), device=device)


def test_a_fault_in_a_built_in_that_is_not_inlined_is_shown_at_its_call(package, device):
    picture = package.Image(np.zeros((1, 1, 2), np.float16))
    with pytest.raises(package.KernelError, match=r"^main.cl:8:3: error: paint: data race at byte \d of 'picture'"):
        package.main.paint(picture, 0, global_size=2, device=device)


def test_r600_is_checked_too(package):
    values, on = np.arange(64, dtype=np.int32), {"global_size": 64, "local_size": 64, "device": "emulator:cypress"}
    with pytest.raises(package.KernelError, match=r"^main.cl:2:\d+: error: copy: out-of-bounds read at byte 256"):
        package.main.copy(values.copy(), values, 1, **on)
    with pytest.raises(package.KernelError, match=r"(?s)^main.cl:12:.*data race .* of 'room'.*main.cl:11:"):
        package.main.reverse(values, package.Local(256), **on)
    with pytest.raises(package.KernelError, match=r"^main.cl:8:.* at \(1, 0\), outside the image 'picture'"):
        package.main.paint(package.Image(np.zeros((1, 1, 4), np.float32)), 1, **on)


def test_code_that_is_not_optimised_is_checked_too(build):
    source = """\
        static void put(local int *room, int at) { room[at] = at; }
        kernel void k(global int *out, local int *room, int shift) {
          put(room, get_local_id(0) + shift);
          barrier(CLK_LOCAL_MEM_FENCE);
          out[get_local_id(0)] = room[63 - get_local_id(0)];
        }"""
    package = build.package(source, targets=["emulator:sm_80", "emulator:gfx90a"], options=["-cl-opt-disable"])
    for device in ("emulator:sm_80", "emulator:gfx90a"):
        arguments, sizes = (np.zeros(64, np.int32), package.Local(256)), {"global_size": 64, "local_size": 64}
        package.main.k(*arguments, 0, **sizes, device=device)
        assert arguments[0].tolist() == list(range(63, -1, -1))
        with pytest.raises(package.KernelError, match=r"(?s)^main.cl:1:.*write at byte 256 of 'room'.*main.cl:3:"):
            package.main.k(*arguments, 1, **sizes, device=device)


def test_a_variable_of_cpp_has_its_name_in_the_source(build):
    source = """\
        template <typename T> T get(const T *from, int at) { return from[at]; }
        kernel void k(global int *out) {
          local int tile2[64];
          tile2[get_local_id(0)] = out[get_local_id(0)];
          barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
          out[get_local_id(0)] = get<int>(tile2, get_local_id(0) + 1);
        }"""
    package = build.package(source, targets=["emulator:sm_80"], std="CLC++2021")
    with pytest.raises(package.KernelError, match=r"(?s)of the local variable 'tile2'.*'get<int>' is called here"):
        package.main.k(np.zeros(64, np.int32), global_size=64, local_size=64, device="emulator")


def test_the_variable_turns_off_single_checks(package, device, monkeypatch):
    memory = np.zeros(8, np.int32)
    monkeypatch.setenv(VARIABLE, "hangs, bounds")
    package.main.fill(memory[:4], 1, global_size=8, device=device)
    assert memory.tolist() == [0, 1, 2, 3, 0, 0, 0, 0]
    with pytest.raises(package.KernelError, match="data race"):
        package.main.fill(memory, 0, global_size=8, device=device)
    monkeypatch.setenv(VARIABLE, "race")
    with pytest.raises(ValueError, match="has 'race', and the checks are: bounds, "):
        package.main.fill(memory, 1, global_size=8, device=device)


def test_the_setting_turns_off_single_checks(build):
    def without(*names):
        return build.package(SOURCE, targets=["emulator:sm_80"], target={"emulator": {"without-checks": list(names)}})

    package, memory = without("races"), np.zeros(8, np.int32)
    package.main.fill(memory, 0, global_size=8, device="emulator")
    with pytest.raises(package.KernelError, match="out-of-bounds"):
        package.main.fill(memory, 2, global_size=8, device="emulator")
    with pytest.raises(BuildError, match="unknown emulator check 'race'; did you mean 'races'"):
        without("race")


def test_a_device_has_the_local_memory_that_its_target_builds_for():
    for arch in (each.name for each in Emulator().archs() if each.name.startswith("gfx")):
        assert hardware(arch).local_bytes == local_memory(arch)


def test_the_manuals_page_names_every_check_and_prints_what_it_shows(clcbuild, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/using/finding-faults.md").read_text()
    assert re.findall(r"(?m)^\| `([\w-]+)` \|", page) == list(CHECKS)
    monkeypatch.syspath_prepend(tmp_path)
    shown = 0
    for language, title, text in re.findall(r'(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```$', page):
        if title:
            (tmp_path / title).write_text(text)
        elif language == "sh":
            assert clcbuild(*shlex.split(text)[1:]).status == 0
        elif language == "python":
            exec(text, {})
        elif language == "text":
            assert capsys.readouterr().out == text
            shown += 1
    assert shown == 2


def test_groups_run_side_by_side_unless_they_are_too_many_for_a_gpu(build):
    source = """\
        void wait_for_all(volatile global int *count, int times) {
          barrier(CLK_GLOBAL_MEM_FENCE);
          if (get_local_id(0) == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_inc(count);
            while (*count < times * get_num_groups(0));
            mem_fence(CLK_GLOBAL_MEM_FENCE);
          }
          barrier(CLK_GLOBAL_MEM_FENCE);
        }
        kernel void rotate_groups(global int *values, global int *count) {
          for (int turn = 0; turn < 3; turn++) {
            int next = values[(get_global_id(0) + get_local_size(0)) % get_global_size(0)];
            wait_for_all(count, 2 * turn + 1);
            values[get_global_id(0)] = next;
            wait_for_all(count, 2 * turn + 2);
          }
        }"""
    package = build.package(source, targets=["emulator:sm_80"])

    def rotated(groups):
        values = np.arange(2 * groups, dtype=np.int32)
        sizes = {"global_size": len(values), "local_size": 2}
        package.main.rotate_groups(values, np.zeros(1, np.int32), **sizes, device="emulator")
        return values

    assert rotated(256).tolist() == np.roll(np.arange(512), -6).tolist()
    with pytest.raises(package.KernelError, match=r"(?s)^main.cl:6:.*deadlock.*the launch has 257, .* more than 256"):
        rotated(257)

"""The cache is never wrong, never in the way, and never shows in the output."""

import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from clcbuild.execution.cache import Cache, digest
from support.building import import_package
from support.projects import CPU, FILL, PTX, filled, snapshot, write

FILES = {"cl/a.cl": '#include "v.h"\n' + FILL, "late/v.h": "#define VALUE abs(-1)\n", "early/none": "", "own/none": ""}
COMMAND = ("compile", "cl/a.cl", "-I", "early", "-I", "late", "--overrides", "own", "-o", "out", "-t", CPU)
OVERRIDE = "__attribute__((overloadable)) uint abs(int x) { return 2; }"


def value(folder):
    """A loaded library stays loaded, so each look is at a copy."""
    copy = folder / f"copy-{len(os.listdir(folder))}"
    return filled(import_package(shutil.copytree(folder / "out", copy)).a.fill)


def jobs_run(outcome):
    assert outcome.status == 0, outcome.err
    return [int(count) for count in re.search("jobs run(.*)", outcome.err)[1].split()[:-1]]


@pytest.mark.parametrize("extra", [(), ("--timings",)], ids=["repeated command", "full run"])
@pytest.mark.parametrize(
    "change",
    [
        {"late/v.h": "#define VALUE abs(-2)\n"},
        {"early/v.h": "#define VALUE 2"},
        {"cl/v.h": "#define VALUE 2"},
        {"own/abs.cl": OVERRIDE},
    ],
    ids=["same size and time", "earlier folder", "beside the source", "new override"],
)
def test_a_change_to_any_input_is_built(clcbuild, tmp_path, change, extra):
    header = write(tmp_path, FILES) / "late/v.h"
    assert (clcbuild(*COMMAND, *extra).status, value(tmp_path)) == (0, 1)
    before = header.stat()
    write(tmp_path, change)
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (clcbuild(*COMMAND, *extra).status, value(tmp_path)) == (0, 2)


def test_a_header_that_was_only_asked_about_counts_too(make):
    source = '#if __has_include("extra.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n' + FILL
    assert [filled(make(files).a.fill) for files in ({"a.cl": source}, {"extra.h": ""})] == [1, 2]


def test_options_are_part_of_the_key(make):
    source = "#ifdef __FAST_RELAXED_MATH__\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n" + FILL
    assert [filled(make({"a.cl": source}, options=o).a.fill) for o in ([], ["-cl-fast-relaxed-math"])] == [1, 2]


def test_a_repeated_command_starts_no_process_and_repeats_its_warnings(clcbuild, tmp_path, monkeypatch):
    write(tmp_path, FILES | {"late/v.h": "#warning look here\n#define VALUE 1"})
    assert "look here" in clcbuild(*COMMAND).err
    assert "look here" in clcbuild(*COMMAND, "--timings").err
    clcbuild(*COMMAND)
    monkeypatch.setattr(subprocess, "Popen", None)
    assert "look here" in clcbuild(*COMMAND).err


def test_a_repeated_command_restores_its_output(clcbuild, tmp_path):
    write(tmp_path, FILES)
    clcbuild(*COMMAND)
    whole = snapshot(tmp_path / "out")
    next(tmp_path.glob("out/**/*.so")).write_bytes(b"")
    clcbuild(*COMMAND)
    assert snapshot(tmp_path / "out") == whole


def test_a_copy_of_the_project_compiles_nothing(clcbuild, tmp_path, monkeypatch):
    for name in ("one", "two"):
        monkeypatch.chdir(write(tmp_path / name, FILES))
        outcome = clcbuild(*COMMAND, "--timings")
    assert jobs_run(outcome) == [0, 0, 0, 0]


def test_editing_one_kernel_of_many_rebuilds_one_piece(clcbuild, tmp_path, own_cache):
    kernels = [f"kernel void k{n}(global int *p) {{ while (*p < {n}) *p += p[1]; }}\n" for n in range(30)]
    command = ("compile", "a.cl", "-o", "out", "-t", PTX, "--timings")
    write(tmp_path, {"a.cl": "".join(kernels)})
    assert jobs_run(clcbuild(*command))[2] > 4
    kernels[3] = kernels[3].replace("*p += p[1];", "while (p[2]--) *p += p[1];")
    write(tmp_path, {"a.cl": "".join(kernels)})
    assert jobs_run(clcbuild(*command)) == [1, 0, 1, 1]


def test_damaged_entries_are_rebuilt(clcbuild, tmp_path, own_cache):
    write(tmp_path, FILES)
    clcbuild(*COMMAND)
    whole = snapshot(tmp_path / "out")
    for index, path in enumerate(path for path in own_cache.rglob("*") if path.is_file()):
        content = path.read_bytes()
        path.write_bytes([b"", content[:-1], content[:-9] + b"?" + content[-8:]][index % 3])
    shutil.rmtree(tmp_path / "out")
    assert clcbuild(*COMMAND).status == 0
    assert snapshot(tmp_path / "out") == whole


def test_a_cache_folder_that_cannot_be_written_does_not_fail_the_build(clcbuild, tmp_path, monkeypatch):
    monkeypatch.setenv("CLCBUILD_CACHE_DIR", str(write(tmp_path, FILES) / "cl" / "a.cl" / "below"))
    assert (clcbuild(*COMMAND).status, value(tmp_path)) == (0, 1)


def test_a_full_cache_keeps_no_part_of_an_entry(own_cache, monkeypatch):
    def fill_up(path, mode):
        Path(path).touch()
        raise OSError(28, "No space left on device")

    cache = Cache()
    with monkeypatch.context() as patch:
        patch.setattr("builtins.open", fill_up)
        cache.put(digest("key"), "value")
    assert (cache.get(digest("key")), cache.usage()) == (None, (0, 0))


def test_the_cache_is_private_and_drops_what_was_used_longest_ago(own_cache):
    cache = Cache(size_limit=16 * 2500)
    for age, key in enumerate(["a-new", "a-middle", "a-old"], start=1):
        cache.put(key, bytes(1000))
        os.utime(next(own_cache.rglob(key)), (1e9 - age,) * 2)
    cache.get("a-old")
    cache.trim()
    assert [key for key in ("a-new", "a-middle", "a-old") if cache.get(key)] == ["a-new", "a-old"]
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (own_cache, *own_cache.iterdir())} == {0o700}


def test_clean_removes_the_entries_and_nothing_else(clcbuild, own_cache):
    Cache().put(digest("key"), "value")
    write(own_cache, {"notes.txt": "mine"})
    assert "1 entries" in clcbuild("cache", "info").out
    assert "0 entries" in clcbuild("cache", "clean").out
    assert snapshot(own_cache) == {"notes.txt": b"mine"}


def test_builds_side_by_side_give_the_same_bytes_from_any_folder_and_job_count(tmp_path, own_cache):
    source = """#include "v.h"
        kernel void k(global float *f, local float *l) {
          *l = exp(*f); barrier(CLK_LOCAL_MEM_FENCE); *f = l[1] + VALUE; printf("%s", __FILE__); }"""
    command = [sys.executable, "-m", "clcbuild", *COMMAND, "-t", f"{PTX},amdgcn:gfx1100"]
    folders = [write(tmp_path / name, FILES | {"cl/a.cl": source}) for name in ("a", "longer/path", "third")]
    caches = [own_cache, own_cache, tmp_path / "another cache"]
    builds = [
        subprocess.Popen([*command, f"-j{jobs}"], cwd=folder, env=os.environ | {"CLCBUILD_CACHE_DIR": str(cache)})
        for jobs, folder, cache in zip((1, 2, 5), folders, caches, strict=True)
    ]
    assert [build.wait() for build in builds] == [0, 0, 0]
    first, *others = (snapshot(folder / "out") for folder in folders)
    assert others == [first, first]
    for path in (tmp_path, sys.prefix):
        assert not [name for name, content in first.items() if os.fsencode(path) in content]

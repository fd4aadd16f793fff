"""Libraries for each operating system and processor: what they hold, what they compute, and who chooses them."""

import hashlib
import io
import json
import platform
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clcbuild.backends import Project
from clcbuild.errors import BuildError
from clcbuild.runtime import abi, host
from support import foreign
from support.building import Builder, import_package, registry

SOURCE = Path(__file__).with_name("portable.cl").read_text()
FILES = {
    "linux-x86-64": "libcpu-x86-64.so",
    "linux-x86-64-v3": "libcpu-x86-64-v3.so",
    "linux-aarch64": "libcpu-aarch64.so",
    "windows-x86-64": "cpu-windows-x86-64.dll",
    "windows-x86-64-v3": "cpu-windows-x86-64-v3.dll",
    "macos-x86-64": "cpu-macos-x86-64.dylib",
    "macos-x86-64-v3": "cpu-macos-x86-64-v3.dylib",
    "macos-aarch64": "cpu-macos-aarch64.dylib",
}
INPUT, COUNT = np.arange(32, dtype=np.float32) * np.float32(0.37), 5000


@pytest.fixture(scope="module")
def folder(build):
    return Path(build.package(SOURCE, targets=[f"cpu:{arch}" for arch in FILES]).__file__).parent


def library(folder, arch):
    return next(folder.rglob(FILES[arch]))


def assert_right(out):
    x, i = INPUT.reshape(-1, 16)[:, ::-1].ravel().astype(float), np.arange(len(INPUT))
    halves = x.astype(np.float16), (x / 3).astype(np.float16)
    columns = np.sin(x), np.exp(x), np.floor(x) + 2 * x + 1, *halves, x, (i % 4 + 1) * 10 ** (i % 2), x * x + COUNT - 3
    np.testing.assert_allclose(np.reshape(out, (-1, 8)), np.transpose(columns), rtol=5e-7)


@pytest.mark.parametrize("arch", FILES)
def test_the_code_for_every_platform_computes_the_same(folder, arch, tmp_path):
    if arch.endswith("v3") and sys.platform == "linux" and " avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2")
    [variant] = json.loads(next(folder.rglob("program.json")).read_text())
    details = next(each for each in variant["binaries"] if each["file"] == FILES[arch])["kernels"]["mixed"]
    start, out_size = foreign.BASE + foreign.BUFFERS, 8 * 8 * len(INPUT)
    launch = abi.LAUNCH.pack(0, 0, 0, 0, 2, 1, 1, 16, 1, 1, 0, 0, 0, 1)
    block = struct.pack("<QQi4x", start, start + out_size, COUNT) + launch
    machine, buffers = "aarch64" if "aarch64" in arch else "x86_64", bytes(out_size) + INPUT.tobytes()
    after = foreign.run(
        library(folder, arch), machine, "clc_run_mixed", block, buffers, range(2), details["scratch"], tmp_path
    )
    assert_right(np.frombuffer(after[:out_size]))


@pytest.mark.parametrize("arch", [arch for arch in FILES if not arch.endswith("v3")])
def test_both_ends_of_a_large_array_are_private_on_every_platform(tmp_path_factory, arch):
    source = """
        kernel void k(global int *out, global const int *choice) {
          int own[5000], *all[] = {own, own + 4999, out};
          for (int i = 0; i < 3; i++) out[i] = !!to_private(all[choice[i]]) + 2 * !!to_global(all[choice[i]]);
        }"""
    program = Builder(f"cpu:{arch}", tmp_path_factory)(source, std="CL2.0")
    program.k(out := np.zeros(3, np.int32), np.int32([0, 1, 2]), global_size=1)
    assert out.tolist() == [1, 1, 2]


@pytest.mark.parametrize("arch", ["linux-aarch64", "macos-aarch64"])
def test_the_register_that_macos_overwrites_is_used_only_on_linux(folder, arch):
    assert bool(re.search(r"\b[wx]18\b", foreign.llvm("objdump", "-d", library(folder, arch)))) == ("linux" in arch)


def test_a_processor_without_avx_gets_the_baseline(folder):
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("emulates this interpreter")
    script = f"""
from array import array
from {folder.name} import main
out = array("d", [0] * {8 * len(INPUT)})
main.mixed(out, array("f", {INPUT.tolist()}), {COUNT}, global_size={len(INPUT)}, local_size=16)
print(out.tolist())
"""
    command = [foreign.program("qemu-x86_64"), "-cpu", "qemu64", sys.executable, "-S", "-c", script]
    assert_right(json.loads(subprocess.run(command, cwd=folder.parent, stdout=subprocess.PIPE, check=True).stdout))


@pytest.mark.parametrize("arch", [arch for arch in FILES if not arch.startswith("linux")])
def test_a_library_exports_its_entry_points_and_imports_nothing(folder, arch):
    path = library(folder, arch)
    probes = {"clc_timed_run", *["clc_has_x86_64_v3", "clc_has_x86_64_v4"] * ("x86" in arch)}
    assert set(foreign.exports(path)) - {"_mh_dylib_header", "__dso_handle"} == {"clc_run_mixed", *probes}
    if path.suffix == ".dll":
        headers = foreign.llvm("readobj", "--file-headers", path)
        assert {"IMAGE_FILE_DLL", "IMAGE_FILE_MACHINE_AMD64"} <= set(headers.split())
        assert all(f" {field}: 0x0\n" in headers for field in ("ImportTableSize", "AddressOfEntryPoint"))
    else:
        headers = foreign.llvm("objdump", "--macho", "--private-headers", "--bind", "--lazy-bind", path)
        assert re.findall(r"LC_LOAD_DYLIB.*?name (\S+)", headers, re.DOTALL) == ["/usr/lib/libSystem.B.dylib"]
        assert "minos 11.0\n" in headers
        assert "0x" not in headers.partition("Bind table")[2]


def test_the_arm64_library_is_signed_page_by_page(folder):
    content = library(folder, "macos-aarch64").read_bytes()
    directory = content[content.rindex(bytes.fromhex("fade0c02")) :]
    flags, hashes, _, _, count, limit, size, _, _, page_bits = struct.unpack_from(">6I4B", directory, 12)
    pages = [content[:limit][start : start + (1 << page_bits)] for start in range(0, limit, 1 << page_bits)]
    assert flags & 2  # Ad hoc.
    assert directory[hashes : hashes + count * size] == b"".join(hashlib.sha256(page).digest() for page in pages)


def test_another_build_gives_the_same_bytes(build, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CLCBUILD_CACHE_DIR", str(tmp_path))
    archs = ["windows-x86-64", "macos-x86-64"]
    again = Path(build.package(SOURCE, targets=[f"cpu:{arch}" for arch in archs]).__file__).parent
    for arch in archs:
        assert library(again, arch).read_bytes() == library(folder, arch).read_bytes()


def test_a_call_of_the_c_library_links_nowhere(build):
    source = "__kernel void k(__global float *x) { *x = __builtin_tanf(*x); }"
    with pytest.raises(BuildError) as caught:
        build(source, targets=["cpu:windows-x86-64", "cpu:macos-x86-64"])
    assert len(re.findall(r"undefined symbol: _?tanf", str(caught.value))) == 2


def test_printf_survives_a_narrow_code_page(build, monkeypatch):
    program = build('__kernel void k() { printf("\u00e9\u03c0"); }')
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    program.k(global_size=1)
    assert written.getvalue() == b"\xe9?"


def pretend(monkeypatch, system, machine):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(platform, "machine", lambda: machine)


@pytest.mark.parametrize(
    ("system", "machine", "specs", "archs", "tag"),
    [
        ("win32", "AMD64", ["cpu"], ["windows-x86-64", "windows-x86-64-v3", "windows-x86-64-v4"], "win_amd64"),
        ("win32", "AMD64", ["cpu:avx2"], ["windows-x86-64-v3"], "win_amd64"),
        ("win32", "AMD64", ["cpu:linux-arm64"], ["aarch64"], "(manylinux_2_17|musllinux_1_1)_aarch64"),
        ("darwin", "arm64", ["cpu"], ["macos-aarch64"], "macosx_11_0_arm64"),
        ("darwin", "x86_64", ["cpu"], ["macos-x86-64", "macos-x86-64-v3", "macos-x86-64-v4"], "macosx_11_0_x86_64"),
        ("linux", "aarch64", ["cpu"], ["aarch64"], "(manylinux_2_17|musllinux_1_1)_aarch64"),
        ("linux", "x86_64", ["cpu:macos-arm64", "cpu:windows-baseline"], None, r"macosx_11_0_arm64\.win_amd64"),
    ],
)
def test_a_spec_without_a_system_means_this_one(monkeypatch, tmp_path, system, machine, specs, archs, tag):
    (tmp_path / "k.cl").touch()
    (tmp_path / "pyproject.toml").write_text(f'[tool.clcbuild]\npackage = "k"\nsources = ["k.cl"]\ntargets = {specs}')
    project, plugins = Project(tmp_path), registry()
    pretend(monkeypatch, system, machine)
    assert re.fullmatch(tag, project.platform_tag())
    assert archs in (None, [spec.arch.name for spec in plugins.resolve(specs, {})])


@pytest.mark.parametrize(("system", "machine"), [("win32", "ARM64"), ("linux", "ppc64le"), ("freebsd14", "amd64")])
def test_a_machine_without_an_arch_is_not_given_another(monkeypatch, system, machine):
    plugins = registry()
    pretend(monkeypatch, system, machine)
    with pytest.raises(BuildError, match="unknown cpu arch"):
        plugins.resolve(["cpu"], {})


def test_an_emulated_interpreter_on_windows_is_x86_64(monkeypatch):
    pretend(monkeypatch, "win32", "ARM64")
    monkeypatch.setattr(sys, "version", "3.12.1 (main) [MSC v.1937 64 bit (AMD64)]")
    assert host.machine() == "x86-64"


@pytest.mark.parametrize(
    ("system", "machine", "built", "chosen"),
    [
        ("win32", "AMD64", ["x86-64", "x86-64-v3", "macos-x86-64", "windows-x86-64"], "windows-x86-64"),
        ("win32", "AMD64", ["x86-64", "x86-64-v3", "macos-x86-64-v3"], None),
        ("darwin", "arm64", ["aarch64", "macos-x86-64", "macos-aarch64"], "macos-aarch64"),
        ("darwin", "arm64", ["aarch64", "macos-x86-64"], None),
        ("linux", "x86_64", ["windows-x86-64", "windows-x86-64-v3", "macos-x86-64"], None),
    ],
)
def test_the_driver_takes_only_its_own_systems_libraries(folder, monkeypatch, system, machine, built, chosen):
    devices = import_package(folder).programs.devices
    devices.get("cpu")  # The standard library's modules load before the pretence.
    binaries = [binary for binary in devices._binaries() if binary.arch in built]
    pretend(monkeypatch, system, machine)
    device = import_package(folder).programs.devices.get("cpu")
    assert getattr(device.choose(binaries), "arch", None) == chosen


def test_the_pieces_of_a_long_program_make_one_library_on_every_platform(build):
    kernels = (f"kernel void k{n}(global float *p) {{ *p = fma(p[0], p[1], floor(p[2])) + {n}; }}" for n in range(16))
    program = build("\n".join(kernels), targets=["cpu", *(f"cpu:{arch}" for arch in FILES)])
    for arch in (name.removeprefix("linux-") for name in FILES):
        assert all(b"clc_run_k%d\0" % n in program.k0.binary(f"cpu:{arch}") for n in range(16)), arch
    for n in range(16):
        values = np.array([2, 3, 1.5], np.float32)
        program[f"k{n}"](values, global_size=1)
        assert values[0] == 7 + n


@pytest.mark.parametrize(
    ("system", "added"), [("macos", ["macos-x86-64", "macos-x86-64-v3", "macos-x86-64-v4"]), ("windows", [])]
)
def test_the_default_archs_cover_those_that_archflags_gives_a_macos_wheel(monkeypatch, system, added):
    monkeypatch.setattr("clcbuild.runtime.host.system", lambda: system)
    monkeypatch.setattr("clcbuild.runtime.host.machine", lambda: "aarch64")
    monkeypatch.setenv("ARCHFLAGS", "-arch arm64 -arch x86_64")
    assert list(registry().targets["cpu"].default_archs()) == [*added, f"{system}-aarch64"]

"""Which binary a GPU gets, and what users are told when there is none."""

import ctypes
import os
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from support.building import build_files
from support.nvidia import nvidia_file
from support.stand_ins import Cuda, Hip
from support.stand_ins.arrays import InterfaceArray

SOURCE = "kernel void one(global int *out) { *out = 1; }"


@pytest.fixture(scope="module")
def nvidia(build):
    nvidia_file("*/bin/ptxas")
    targets = ["nvptx:sm_80", "nvptx:sm_60", "nvptx:sm_90a"]
    return build.package(SOURCE, targets=targets, target={"nvptx": {"cubin": ["sm_86", "sm_80"]}})


@pytest.fixture(scope="module")
def amd(tmp_path_factory):
    programs = {
        "main": {"targets": ["amdgcn:gfx11-generic", "amdgcn:gfx1100"]},
        "modes": {"targets": ["amdgcn:gfx90a"], "target": {"amdgcn": {"xnack": True, "sramecc": False}}},
    }
    return build_files(tmp_path_factory.mktemp("amd"), {"main.cl": SOURCE, "modes.cl": SOURCE}, programs=programs)


def loaded(driver, program):
    """The binary that runs."""
    out = InterfaceArray(driver, np.zeros(1, np.int32))
    program.one(out, global_size=1)
    assert out.get() == [1]
    return driver.launches[-1].function.image


@pytest.mark.parametrize(
    ("machine", "arch"),
    [
        ({"gpus": ["sm_80"]}, "sm_80.cubin"),
        ({"gpus": ["sm_89"]}, "sm_86.cubin"),
        ({"gpus": ["sm_90"]}, "sm_90a"),
        ({"gpus": ["sm_120"]}, "sm_80"),
        ({"gpus": ["sm_75"]}, "sm_60"),
        ({"gpus": ["sm_86"], "version": 12040}, "sm_80"),
        ({"gpus": ["sm_90"], "newest_ptx": (7, 8)}, "sm_80"),
    ],
)
def test_cuda_takes_the_closest_cubin_that_loads_and_then_ptx(plug, nvidia, machine, arch):
    ptx = nvidia.main.one.binary("nvptx:sm_80")
    driver = Cuda(**machine, cubins={nvidia.main.one.binary(f"nvptx:sm_{number}.cubin"): ptx for number in (80, 86)})
    assert loaded(driver, plug(driver, nvidia).main) == nvidia.main.one.binary(f"nvptx:{arch}")


@pytest.mark.parametrize(("gpu", "arch"), [("gfx1100", "gfx1100"), ("gfx1151", "gfx11-generic")])
def test_hip_takes_the_exact_processor_and_then_a_generic_one(plug, amd, gpu, arch):
    driver = Hip([gpu])
    assert loaded(driver, plug(driver, amd).main) == amd.main.one.binary(f"amdgcn:{arch}")


def test_hip_heeds_xnack_and_sramecc(plug, amd):
    driver = Hip(["gfx90a:sramecc-:xnack+"])
    loaded(driver, plug(driver, amd).modes)
    for modes in ("sramecc-:xnack-", "sramecc+:xnack+"):
        driver = Hip([f"gfx90a:{modes}"])
        with pytest.raises(RuntimeError, match=rf"no binary for hip:0 .*{re.escape(modes)}"):
            loaded(driver, plug(driver, amd).modes)


def test_an_old_hip_is_not_given_generic_code(plug, amd):
    driver = Hip(["gfx1151"], version=60241134)
    with pytest.raises(RuntimeError, match=r'HIP 6\.2, which cannot load generic .* add "amdgcn:gfx1151"'):
        loaded(driver, plug(driver, amd).main)


def test_an_error_names_the_gpu_what_the_wheel_holds_and_the_spec_to_add(plug, amd):
    driver = Cuda(["sm_89"])
    message = (
        "main.one has no binary for cuda:0 (Stand-in sm_89, sm_89, CUDA 13.0): built only for amdgcn:gfx11-generic, "
        'amdgcn:gfx1100; add "nvptx:sm_89" to the targets in [tool.clcbuild]. '
        'The target "opencl" puts the source in the wheel, and runs it on any OpenCL device as "opencl:N"'
    )
    with pytest.raises(RuntimeError, match=re.escape(message)):
        loaded(driver, plug(driver, amd).main)


def test_the_drivers_reason_for_refusing_a_binary_is_passed_on(plug, nvidia):
    driver = Cuda(["sm_61"], newest_ptx=(4, 0))
    with pytest.raises(RuntimeError, match=r"sm_60 was refused: .*UNSUPPORTED_PTX_VERSION .*compiler's own words"):
        loaded(driver, plug(driver, nvidia).main)


def test_devices_says_what_is_usable_and_why_not(plug, amd):
    missing, usable, unfit = plug(Hip(["gfx1100", "gfx1030"]), amd).devices()
    assert (usable.name, usable.usable, usable.description) == ("hip:0", True, "Stand-in gfx1100, gfx1100, HIP 6.4")
    assert (unfit.name, unfit.usable) == ("hip:1", False)
    assert 'add "amdgcn:gfx1030"' in unfit.description
    assert (missing.name, missing.usable) == ("cuda", False)
    assert re.search("not installed .*library.so", missing.description)
    assert plug(Cuda([]), amd).devices()[0].description == "cuInit failed with CUDA_ERROR_NO_DEVICE (100)"


def test_there_is_no_silent_fallback(plug, amd):
    package, out = plug(Hip(), amd), np.zeros(1, np.int32)
    for device, message in (
        (None, "no binaries for 'cpu' devices; it has them for: hip"),
        ("cuda:0", "cannot use cuda:0: NVIDIA's driver is not installed"),
        ("hip:x", "there is no device 'hip:x'; there is: hip:0, hip:1"),
        ("hip:2", "there is no device 'hip:2'; there is: hip:0, hip:1"),
    ):
        with pytest.raises(package.DeviceError, match=message):
            package.main.one(out, global_size=1, device=device)


def test_a_child_of_a_process_that_used_the_gpu_is_told_why_it_cannot(plug, amd):
    driver = Hip()
    driver.failing["hipInit"] = 3
    assert '"spawn"' in plug(driver, amd).devices()[-1].description


@pytest.mark.parametrize("place", ["loaded", "HIP_PATH"])
def test_on_windows_hip_is_the_one_that_is_loaded_or_else_is_found_through_hip_path(
    plug, amd, monkeypatch, tmp_path, place
):
    driver = Hip(["gfx1100"])
    package, path = plug(driver, amd), tmp_path / "bin" / "amdhip64_6.dll"
    path.parent.mkdir()
    path.symlink_to(os.environ["CLCBUILD_HIP_LIBRARY"])
    monkeypatch.delenv("CLCBUILD_HIP_LIBRARY")
    monkeypatch.setenv("HIP_PATH", str(tmp_path) if place == "HIP_PATH" else "")

    def file_name(module, out, size):
        out.value = {0x7FF0_0000_0000: str(path)}[module.value]
        return len(out.value)

    handles = {path.name: 0x7FF0_0000_0000} if place == "loaded" else {}
    kernel32 = SimpleNamespace(GetModuleHandleW=lambda name: handles.get(name), GetModuleFileNameW=file_name)
    with monkeypatch.context() as windows:
        windows.setattr(ctypes, "WinDLL", {"kernel32": kernel32}.get, raising=False)
        windows.setattr(sys, "platform", "win32")
        assert package.Device("hip:0").usable
    loaded(driver, package.main)


@pytest.fixture(scope="module")
def on_demand(build):
    return build.package(SOURCE, targets=["cpu:x86-64"], on_demand=True)


@pytest.mark.parametrize(
    ("machine", "arch"),
    [
        (lambda: Cuda(["sm_89"]), b".target sm_89"),
        (lambda: Cuda(["sm_89"], newest_ptx=(7, 0)), b".target sm_80"),
        (lambda: Cuda(["sm_990"]), b".target sm_80"),
        (lambda: Hip(["gfx1100"]), b"gfx1100"),
    ],
    ids=["its own", "an old driver", "an unknown arch", "hip"],
)
def test_a_gpu_without_a_binary_gets_one_on_demand(plug, on_demand, machine, arch):
    driver = machine()
    assert arch in loaded(driver, plug(driver, on_demand).main)

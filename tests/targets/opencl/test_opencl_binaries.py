"""The binaries for the vendors' OpenCL, and how `program.opencl` chooses between them and the source."""

import io
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from support.building import build_files, import_package
from support.nvidia import nvidia_file
from support.opencl import opencl_device
from support.pocl import pocl_queue
from support.projects import CPU

PLAIN = """
kernel void scale(global float *out, constant float *factor, local float *staged, float3 bias, int n) {
  staged[get_local_id(0)] = out[get_global_id(0)] * *factor;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = staged[get_local_size(0) - 1 - get_local_id(0)] + bias.z + n;
}
kernel void where(global ulong *out, int axis) {
  *out = get_global_id(axis) + get_num_groups(axis) + get_group_id(axis) + get_global_offset(axis);
}
"""
FILES = {
    "plain.cl": PLAIN,
    "image.cl": PLAIN + "kernel void more(global int *x, read_only image2d_t image) { *x = get_image_width(image); }",
    "prints.cl": 'kernel void more(void) { printf("%d", 1); }',
    "rank.cl": "kernel void more(global int *x) { *x = get_work_dim(); }",
}
TARGETS = ["nvptx-opencl:sm_60", "nvptx-opencl:sm_80", "amdgcn-opencl:gfx11-generic", "amdgcn-opencl:gfx1100"]
AMD, NVIDIA = "Advanced Micro Devices, Inc.", "NVIDIA Corporation"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return build_files(tmp_path_factory.mktemp("binaries"), FILES, targets=TARGETS)


def kernel_arguments(code_object, name):
    (note,) = ELFFile(io.BytesIO(code_object)).get_section_by_name(".note").iter_notes()
    kernels = msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]
    return next(kernel[".args"] for kernel in kernels if kernel[".name"] == name)


def test_ptx_has_the_plain_signature(package):
    ptx = package.plain.scale.binary("nvptx-opencl:sm_80").decode()
    parameters = re.search(r"\.entry scale\((.*?)\)", ptx, re.DOTALL)[1].split(",")
    spaces = [re.findall(r"\.ptr \.(\w+)", parameter) for parameter in parameters]
    assert spaces == [["global"], ["const"], ["shared"], [], []]
    assert "%envreg3" in ptx


def test_code_objects_have_the_plain_signature_and_the_hidden_arguments(package):
    image = package.plain.scale.binary("amdgcn-opencl:gfx1100")
    kinds = [argument[".value_kind"] for argument in kernel_arguments(image, "scale")]
    own = [kind for kind in kinds if not kind.startswith("hidden_")]
    assert own == ["global_buffer", "global_buffer", "dynamic_shared_pointer", "by_value", "by_value"]
    assert {"hidden_block_count_x", "hidden_group_size_x", "hidden_global_offset_x"} <= set(kinds)
    assert not {"hidden_hostcall_buffer", "hidden_heap_v1", "hidden_default_queue"} & set(kinds)


def test_a_binary_target_brings_the_source_for_other_devices(package):
    queue = pocl_queue()
    import pyopencl as cl
    import pyopencl.array

    out, factor = (cl.array.to_device(queue, np.array(values, np.float32)) for values in ([1, 2], [10]))
    bias = cl.cltypes.make_float3(0, 0, 0.5)
    built = package.plain.opencl(queue.context)
    built.scale(queue, (2,), (2,), out.data, factor.data, cl.LocalMemory(8), bias, np.int32(100))
    assert out.get().tolist() == [120.5, 110.5]


@pytest.fixture
def route(monkeypatch):
    """What `program.opencl` hands to a stand-in for PyOpenCL with these devices."""

    def choose(program, *devices, refused=(), **keywords):
        class Context:
            pass

        class Program:
            def __init__(self, context, *content):
                self.content = content[-1]

            def build(self, options=()):
                if self.content[0] in refused:
                    raise OSError("INVALID_BINARY")
                return "source" if isinstance(self.content, str) else self.content

        monkeypatch.setitem(sys.modules, "pyopencl", SimpleNamespace(Context=Context, Program=Program, Error=OSError))
        context = Context()
        context.devices = [
            SimpleNamespace(
                name=name,
                platform=SimpleNamespace(vendor=vendor, name=vendor),
                compute_capability_major_nv=8,
                compute_capability_minor_nv=9,
            )
            for vendor, name in devices
        ]
        return program.opencl(context, **keywords)

    return choose


def test_amd_devices_get_their_own_binary_then_a_generic_one_then_the_source(package, route):
    exact, generic = (package.plain.scale.binary(f"amdgcn-opencl:{arch}") for arch in ("gfx1100", "gfx11-generic"))
    assert exact != generic
    assert route(package.plain, (AMD, "gfx1100"), (AMD, "gfx1102")) == [exact, generic]
    assert route(package.plain, (AMD, "gfx1100"), refused=[exact]) == [generic]
    assert route(package.plain, (AMD, "gfx1100"), refused=[exact, generic]) == "source"
    assert route(package.plain, (AMD, "gfx1100"), (AMD, "gfx90a:sramecc+:xnack-")) == "source"
    assert route(package.plain, ("Mesa/X.org", "gfx1100")) == "source"
    assert route(package.plain, (AMD, "gfx1100"), route="source") == "source"
    assert route(package.plain, (AMD, "gfx1100"), options="-DX") == "source"


def test_the_driver_chooses_likewise_and_goes_on_to_the_source(package, monkeypatch):
    """PoCL plays an AMD GPU, whose driver refuses the binaries."""
    package = import_package(Path(package.__file__).parent)
    device = opencl_device(package, "pocl")

    def chosen(kernel, vendor, product):
        monkeypatch.setattr(device._driver.hardware, "vendor", vendor)
        monkeypatch.setattr(device._driver.hardware, "product", product)
        return device._driver.choose(kernel._binaries).spec

    assert chosen(package.plain.scale, NVIDIA, "RTX 4090") == "opencl:source"
    assert chosen(package.plain.scale, "Mesa/X.org", "gfx1100") == "opencl:source"
    assert chosen(package.image.scale, AMD, "gfx1100") == "opencl:source"
    assert chosen(package.plain.scale, AMD, "gfx1102") == "amdgcn-opencl:gfx11-generic"
    assert chosen(package.plain.scale, AMD, "gfx1100") == "amdgcn-opencl:gfx1100"
    out = np.float32([1, 2])
    package.plain.scale(out, np.float32([10]), package.Local(8), (0, 0, 0.5), 100, global_size=2, device=device)
    assert out.tolist() == [120.5, 110.5]


def test_a_binary_whose_signature_is_its_own_is_not_launched(build):
    source = "kernel void k(global int *x\n#ifdef __AMDGCN__\n, int more\n#endif\n) {}"
    kernel = build(source, targets=[CPU, "amdgcn-opencl:gfx1100"]).k
    assert [binary.target for binary in kernel._binaries if binary.kernels["k"].get("differs")] == ["amdgcn-opencl"]


def test_nvidia_devices_get_a_binary_only_on_request(package, route):
    assert route(package.plain, (NVIDIA, "RTX 4090")) == "source"
    closest = package.plain.scale.binary("nvptx-opencl:sm_80")
    assert route(package.plain, (NVIDIA, "RTX 4090"), route="binary") == [closest]


def test_what_the_plain_signature_cannot_carry_takes_the_source_route(package, route):
    assert route(package.image, (AMD, "gfx1100")) == "source"
    assert route(package.prints, (AMD, "gfx1100")) == "source"
    assert route(package.rank, (AMD, "gfx1100")) != "source"
    with pytest.raises(RuntimeError, match="'more' needs more than a binary's plain signature"):
        route(package.rank, (NVIDIA, "RTX 4090"), route="binary")
    with pytest.raises(KeyError, match="plain signature"):
        package.image.more.binary("amdgcn-opencl:gfx1100")


def test_ptxas_accepts_the_ptx(package, tmp_path):
    (tmp_path / "plain.ptx").write_bytes(package.plain.scale.binary("nvptx-opencl:sm_80"))
    subprocess.run([nvidia_file("*/bin/ptxas"), "-arch=sm_80", "plain.ptx"], cwd=tmp_path, check=True)

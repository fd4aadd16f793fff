"""The device's own compiler: what it sees differently from the build, its errors, and the cache of its results."""

import importlib
import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest

from clcbuild.execution.cache import Cache
from support.building import import_package
from support.opencl import opencl_device
from support.projects import CPU

#: Both drivers define one of these, and the build's neutral device neither.
ON_DEVICE = "#if defined(POCL_DEVICE_ADDRESS_BITS) || defined(cl_intel_subgroups_long)"
DIFFERING = f"""
{ON_DEVICE}
typedef double real; typedef struct {{ int a, b; }} Pair;
#define EXTRA , int extra
#define CONST
#else
typedef float real; typedef struct {{ int a; }} Pair;
#define EXTRA
#define CONST const
kernel void absent(global float *x) {{}}
#endif
struct opaque;
kernel void extent(global float *x) {{
  x[get_global_id(0)] = 0
{ON_DEVICE}
  + get_global_size(0)
#endif
  ;
}}
kernel void element(global real *x) {{}}
kernel void record(global Pair *x) {{}}
kernel void count(global float *x EXTRA) {{}}
kernel void constness(global CONST float *x) {{}}
kernel __attribute__((reqd_work_group_size(sizeof(real), 1, 1))) void alike(global float *x, global struct opaque *o) {{
{ON_DEVICE}
  x[get_global_id(0)] = get_local_size(0);
#endif
}}"""


@pytest.fixture(scope="module")
def differing(build):
    return build.package(DIFFERING, targets=["opencl"])


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("element", r"another signature .* '__global real \*x' \(float\) is '__global real \*x' \(double\) there"),
        ("record", r"\(4 bytes\) is '__global Pair \*x' \(8 bytes\) there"),
        ("count", "it has 2 parameters there, not 1"),
        ("constness", r"'__global const float \*x' \(float\) is '__global float \*x'"),
        ("absent", "absent: the source has no such kernel on"),
    ],
)
def test_a_signature_that_differs_on_the_device_is_refused(differing, driver, kernel, message):
    x = np.zeros(4, np.int32 if kernel == "record" else np.float32)
    with pytest.raises(differing.DeviceError, match=message):
        differing.main[kernel](x, global_size=1, device=opencl_device(differing, driver))


def test_the_group_size_and_the_writes_are_the_devices_own(differing, driver):
    x = np.zeros(16, np.float32)
    differing.main.alike(x, None, global_size=16, device=opencl_device(differing, driver))
    assert set(x) == {8}


def test_a_kernel_that_sees_its_range_only_on_the_device_runs_in_one_launch(differing, driver):
    x = np.zeros(331, np.float32)
    differing.main.extent(x, global_size=len(x), device=opencl_device(differing, driver))
    assert set(x) == {331}


def test_the_neutral_devices_signature_need_not_be_the_others(build):
    source = "kernel void k(global int *x\n#ifdef __SPIRV__\n, int more\n#endif\n) { *x = 5; }"
    x = np.zeros(1, np.int32)
    build(source, targets=["opencl", CPU]).k(x, global_size=1)
    assert x == 5


@pytest.fixture(scope="module")
def sized(build):
    source = """kernel __attribute__((reqd_work_group_size(N, 1, 1))) void k(global T *x) {
        local T cells[N];
        if (N < 10) x[get_global_id(0)] = sizeof(cells) + F;
    }"""
    table = {
        "runtime_defines": {"N": "int", "F": "float"},
        "programs": {"main": {"variants": {"T": ["float", "long"]}}},
    }
    return build.package(source, targets=["opencl"], **table)


def test_variants_and_run_time_defines_reach_the_compiler(sized, driver):
    device = opencl_device(sized, driver)
    x = device.zeros(6)
    for n in (2, 3, 2):
        kernel = sized.main.variant(T="float", N=n, F=0.5).k
        kernel(x, global_size=6)
        assert (set(x.get()), kernel.max_work_group_size(device)) == ({4 * n + 0.5}, n)
    host = np.zeros(2, np.int64)
    sized.main.variant(T="long", N=2, F=1).k(host, global_size=2, device=device)
    assert host.tolist() == [17, 17]


def test_what_the_device_lacks_gives_its_compilers_words(build, driver):
    package = build.package(f"kernel void k() {{\n{ON_DEVICE}\n lacking();\n#endif\n}}", targets=["opencl"])
    with pytest.raises(package.DeviceError, match=r"(?s)k: cannot build the source for .*lacking.*own compiler"):
        package.main.k(global_size=1, device=opencl_device(package, driver))


def test_the_driver_alone_makes_a_variant_and_reads_its_signatures(build, driver):
    source = """typedef T cell; typedef struct { cell a; char b; } Both; enum Side { LEFT };
        kernel void k(global cell *x, constant cell *c, local uchar4 *l, Both both, enum Side side, cell by,
                      global Both *all, write_only image2d_t image, sampler_t sampler) {}"""
    package = build.package(source, targets=["opencl"], defines={"T": "int"})
    device = opencl_device(package, driver)
    (folder,) = Path(package.__file__).parent.glob("_binaries/*")
    entry = json.loads((folder / "program.json").read_text())[0]["binaries"][0] | {"kernels": {}}
    module = importlib.import_module(f"{package.__name__}._runtime.driver_opencl")
    signatures, binary = module.compile_variant(str(folder), entry, {"T": "double2"}, device.name)
    assert list(signatures) == list(binary.kernels) == ["k"]
    assert [(each.kind, each.element, each.width, each.size, each.writable) for each in signatures["k"].parameters] == [
        ("buffer", "double", 2, 0, True),
        ("buffer", "double", 2, 0, False),
        ("local", "uchar", 4, 0, True),
        ("struct", "", 1, 32, False),
        ("number", "uint", 1, 0, False),
        ("number", "double", 2, 0, False),
        ("buffer", "", 1, 0, True),
        ("image", "image2d_t", 1, 0, True),
        ("sampler", "", 1, 0, False),
    ]


@pytest.fixture
def run_afresh(sized, own_cache, monkeypatch):
    """Launches from a new copy of the package, and gives how many times Intel's compiler ran."""

    def run():
        package = import_package(Path(sized.__file__).parent)
        device, x, compiled = opencl_device(package, "intel"), np.zeros(2, np.float32), []
        building = importlib.import_module(f"{package.__name__}._runtime.opencl_building")
        original = building._compile
        monkeypatch.setattr(building, "_compile", lambda *given: compiled.append(given) or original(*given))
        with warnings.catch_warnings(action="error"):
            package.main.variant(T="float", N=2, F=0).k(x, global_size=2, device=device)
        assert x.tolist() == [8, 8]
        return len(compiled)

    return run


def test_the_result_is_kept_on_disk_for_this_user_alone(run_afresh, own_cache, monkeypatch):
    assert (run_afresh(), run_afresh()) == (1, 0)
    (entry,) = own_cache.glob("entries-*/*/*")
    assert Cache().usage() == (1, entry.stat().st_size)
    assert [path.stat().st_mode & 0o077 for path in (entry, entry.parent)] == [0, 0]
    entry.write_bytes(entry.read_bytes()[:-9] + b"corrupted")
    assert (run_afresh(), run_afresh()) == (1, 0)
    os.chmod(entry.parent, 0o777)
    assert run_afresh() == 1
    os.chmod(entry.parent, 0o700)
    monkeypatch.setenv("CL_CONFIG_SOMETHING", "1")
    assert run_afresh() == 1


def test_a_cache_that_cannot_be_written_does_no_harm(run_afresh, own_cache):
    own_cache.write_text("a file where the folder should be")
    assert run_afresh() == 1

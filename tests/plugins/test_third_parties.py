"""Strangers' plugins, and the pytest plugin that their authors and ours use."""

import math
import re
import shutil

import pytest

from support.building import import_package
from support.opencl import opencl_device
from support.projects import CPU, FILL, PTX, ROOT, filled, python, run, write
from workloads.classic_kernels import FOLDER, PROBLEMS
from workloads.corpus import corpus_folder

CONFORMANCE = ("-m", "pytest", "-p", "no:cacheprovider", "--pyargs", "clcbuild_pytest.conformance")


def installed(example, folder):
    """The environment variables with which an example's distribution is installed."""
    source = shutil.copytree(ROOT / "examples" / example, folder / "source")
    python("-m", "pip", "install", "--no-build-isolation", "--no-deps", "--target", folder / "site", source)
    return {"PYTHONPATH": str(folder / "site")}


def plugin(folder, code, name="stranger"):
    files = {
        f"{name}.py": f"from clcbuild.target import hookimpl\n{code}",
        f"{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/entry_points.txt": f"[clcbuild]\n{name} = {name}\n",
    }
    return {"PYTHONPATH": str(write(folder / "site", files))}


@pytest.fixture(scope="module")
def spirv(tmp_path_factory):
    return installed("spirv_target", tmp_path_factory.mktemp("spirv"))


def test_our_targets_and_a_strangers_pass_the_conformance_suite(spirv, tmp_path):
    specs = [
        CPU,
        PTX,
        "amdgcn:gfx1030",
        "r600:cypress",
        "opencl",
        "nvptx-opencl:sm_80",
        "amdgcn-opencl:gfx1030",
        "spirv",
    ]
    said = python(*CONFORMANCE, *(f"--clc-target={spec}" for spec in specs), "-v", cwd=tmp_path, env=spirv)
    assert f"test_barriers_local_memory_and_atomics_work[{CPU}] PASSED" in said
    assert "test_each_part_of_the_library_builds[spirv:v1.2] PASSED" in said


def test_the_spirv_examples_kernels_run_on_intels_runtime_with_no_source_in_the_package(spirv, tmp_path):
    names = ("black_scholes", "reduction", "histogram")
    sources = [FOLDER / f"{name}.cl" for name in names]
    python("-m", "clcbuild", "compile", *sources, "-t", "spirv", "-o", "out", cwd=tmp_path, env=spirv)
    package = import_package(tmp_path / "out")
    device = opencl_device(package, "intel")
    assert not list(tmp_path.rglob("*.cl"))
    for name in names:
        problem = PROBLEMS[name](0.01)
        sizes = {"global_size": problem.global_size, "local_size": problem.local_size}
        package.programs[name][name](*problem.arguments, **sizes, device=device)
        assert problem.is_solved_by(list(problem.arguments)), name


def test_our_targets_leave_llvm_as_a_strangers_needs_it(spirv, tmp_path):
    write(tmp_path, {"a.cl": "kernel void triple(global float *x) { x[get_global_id(0)] *= 3; }"})
    ours = [CPU, "cpu:linux-aarch64", PTX, "amdgcn:gfx1030", "r600:cypress"]
    for output, specs in (("alone", ["spirv"]), ("last", [*ours, "spirv"])):
        one_worker = spirv | {"CLCBUILD_JOBS": "1", "CLCBUILD_CACHE_DIR": str(tmp_path / f"{output}-cache")}
        flags = (f"--target={spec}" for spec in specs)
        python("-m", "clcbuild", "compile", "a.cl", *flags, "-o", output, cwd=tmp_path, env=one_worker)
    (alone,), (last,) = ((tmp_path / output).rglob("*.spv") for output in ("alone", "last"))
    assert alone.read_bytes() == last.read_bytes()


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="needs spirv-val")
def test_the_spirv_examples_output_is_valid(spirv, tmp_path):
    sources = [*ROOT.glob("examples/black_scholes/cl/*.cl"), *ROOT.glob("examples/matrices/cl/*.cl")]
    sources += [corpus_folder() / "silx/resources/opencl" / name for name in ("convolution.cl", "image/histogram.cl")]
    flags = ("-t", "spirv", "-o", "out", "-DTILE=16", "-I", ROOT / "examples/matrices/cl/include")
    python("-m", "clcbuild", "compile", *sources, *flags, cwd=tmp_path, env=spirv)
    assert [run("spirv-val", module) for module in tmp_path.rglob("*.spv")] == [""] * len(sources)


def test_a_plugin_overrides_one_built_in_and_the_project_overrides_the_plugin(tmp_path):
    environment = installed("fast_erf", tmp_path)
    own = "__attribute__((overloadable)) float erf(float x) { return 0.25f; }"
    write(tmp_path, {"a.cl": "#define VALUE 1000 * erf((float2)(*out + 1)).y\n" + FILL, "own/erf.cl": own})
    for output, flags in (("plugin", ()), ("project", ("--overrides", "own"))):
        python("-m", "clcbuild", "compile", "a.cl", "-t", CPU, "-o", output, *flags, cwd=tmp_path, env=environment)
    assert filled(import_package(tmp_path / "plugin").a.fill) == int(1000 * math.tanh(2 / math.sqrt(math.pi)))
    assert filled(import_package(tmp_path / "project").a.fill) == 250


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import no_such_module", "plugin 'stranger' .* is broken: .*no_such_module"),
        ("@hookimpl\ndef clcbuild_targets(): return 1 / 0", "plugin 'stranger' is broken: ZeroDivisionError"),
        ("@hookimpl\ndef clcbuild_targets(): return ['spirv']", "plugin 'stranger' is broken"),
        ("@hookimpl\ndef clcbuild_target(): return []", "stranger.*clcbuild_target|clcbuild_target.*stranger"),
        ("@hookimpl\ndef clcbuild_overrides(): return 1 / 0", "plugin 'stranger' is broken: ZeroDivisionError"),
        ("@hookimpl\ndef clcbuild_overrides(): return '/no/such'", "plugin 'stranger' is broken: .*/no/such"),
        (
            "from clcbuild_r600 import R600\n@hookimpl\ndef clcbuild_targets(): return [R600()]",
            "plugins 'clcbuild_r600' and 'stranger' both claim the target 'r600'",
        ),
    ],
)
def test_a_faulty_plugin_is_reported_by_name(tmp_path, code, message):
    write(tmp_path, {"a.cl": ""})
    command = ("-m", "clcbuild", "compile", "a.cl", "-t", PTX, "-o", "out")
    said = python(*command, cwd=tmp_path, env=plugin(tmp_path, code), status=1)
    assert re.search(message, said) and "Traceback" not in said, said


def test_an_edit_to_a_plugins_code_is_not_answered_from_the_cache(tmp_path):
    code = """import dataclasses, clcbuild_nvptx
@dataclasses.dataclass(frozen=True)
class Mine(clcbuild_nvptx.Nvptx):
    name = "mine"
    def emit(self, module, machine): return b"%d"
@hookimpl
def clcbuild_targets(): return [Mine()]"""
    write(tmp_path, {"a.cl": "kernel void k() {}"})
    for number in (1, 22):
        command = ("-m", "clcbuild", "compile", "a.cl", "-t", "mine:sm_80", "-o", "out")
        python(*command, cwd=tmp_path, env=plugin(tmp_path, code % number))
        assert import_package(tmp_path / "out").a.k.binary("mine:sm_80") == b"%d" % number


def test_the_fixtures_build_a_string_and_the_project_for_each_device(tmp_path):
    tests = """import array
from clcbuild_pytest import Local

def test_string(clc_compile, clc_device):
    program = clc_compile("kernel void k(global int *p, local int *l) { *l = N; *p = *l; }", defines={"N": 6})
    program.k(out := array.array("i", [0]), Local(4), global_size=1, device=clc_device)
    assert out[0] == 6

def test_project(clc_project, clc_device):
    clc_project.a.fill(out := array.array("i", [0]), global_size=1, device=clc_device)
    assert out[0] == 9
"""
    table = '[tool.clcbuild]\npackage = "k"\nsources = ["a.cl"]\ntargets = ["r600"]\ndefines.VALUE = 9\n'
    write(tmp_path, {"pyproject.toml": table, "a.cl": FILL, "test_it.py": tests})
    said = python("-m", "pytest", "-v", cwd=tmp_path)
    assert "test_string[cpu] PASSED" in said and "test_project[cpu] PASSED" in said and "emulator" not in said
    said = python("-m", "pytest", "-v", "--clc-device=emulator", "--clc-device=emulator:cayman", cwd=tmp_path)
    for arch in ("sm_80", "gfx90a", "gfx11-generic", "cayman"):
        assert f"test_string[emulator:{arch}] PASSED" in said and f"test_project[emulator:{arch}] PASSED" in said

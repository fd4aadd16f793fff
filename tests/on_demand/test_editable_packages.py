"""A package in its source tree compiles what is used: after an edit, and for the emulator."""

import pickle

import pytest

from support.building import import_package
from support.projects import CPU, FILL, PTX, filled, python, snapshot, write

TABLE = f"""[tool.clcbuild]
package = "demo.kernels"
sources = ["*.cl"]
targets = ["{CPU}", "{PTX}"]
defines.VALUE = 1
programs.b.variants.N = [1, 2]
"""
WIDTH = "kernel void width(global int *out) { out[get_global_id(0)] = CLCBUILD_SUB_GROUP_SIZE; }"
PROJECT = {
    "pyproject.toml": TABLE,
    "demo/__init__.py": "",
    "a.cl": FILL,
    "b.cl": FILL.replace("VALUE", "N"),
    "lanes.cl": WIDTH,
}


@pytest.fixture
def package(clcbuild, tmp_path):
    write(tmp_path, PROJECT)
    assert clcbuild("build").status == 0
    return tmp_path / "demo/kernels"


def test_an_edit_builds_only_the_program_that_is_used_for_the_device_that_launches_it(package, tmp_path, own_cache):
    write(tmp_path, {"a.cl": FILL.replace("VALUE", "VALUE + 4"), "lanes.cl": "oops"})
    before, kernels = snapshot(package), import_package(package)
    assert (filled(kernels.a.fill), filled(kernels.b.variant(N=2).fill)) == (5, 2)
    assert [path.suffix for path in own_cache.rglob("*.*")] == [".so"]
    assert snapshot(package) == before
    assert pickle.loads(pickle.dumps(kernels.a.fill)) is kernels.a.fill
    with pytest.raises(ImportError, match=r"lanes\.cl:1:1: error"):
        kernels.lanes  # noqa: B018


def test_a_change_to_the_table_or_a_new_file_is_followed(package, tmp_path):
    write(tmp_path, {"pyproject.toml": TABLE.replace("[1, 2]", "[3]").replace("VALUE = 1", "VALUE = 5"), "c.cl": FILL})
    (tmp_path / "lanes.cl").unlink()
    kernels = import_package(package)
    assert {name: filled(program.fill) for name, program in kernels.programs.items()} == {"a": 5, "b": 3, "c": 5}
    with pytest.raises(kernels.DeviceError, match="add a target"):
        kernels.a.fill(bytearray(4), global_size=1, device="emulator:sm_80")
    write(tmp_path, {"pyproject.toml": f"{TABLE}oops = 1"})
    with pytest.raises(ImportError, match="unknown key 'oops'"):
        import_package(package).a  # noqa: B018


def test_the_variable_sends_calls_and_the_best_device_to_the_emulator(package, monkeypatch):
    monkeypatch.setenv("CLCBUILD_DEVICE", "emulator")
    kernels = import_package(package)
    assert (kernels.Device().name, filled(kernels.lanes.width)) == ("emulator:sm_80", 32)
    kernels.lanes.width(out := bytearray(4), global_size=1, device="cpu")
    assert out[0] == 1
    with pytest.raises(kernels.KernelError, match="width"):
        kernels.lanes.width(out, global_size=2)
    monkeypatch.setenv("CLCBUILD_DEVICE", "emulater")
    with pytest.raises(Exception, match="CLCBUILD_DEVICE=emulater: there is no kind of device 'emulater'"):
        filled(import_package(package).a.fill)


def test_a_package_that_cannot_follow_the_variable_says_so(make, monkeypatch):
    kernels = make({"a.cl": FILL}, defines={"VALUE": 1})
    monkeypatch.setenv("CLCBUILD_DEVICE", "emulator")
    with pytest.warns(RuntimeWarning, match="has no code for CLCBUILD_DEVICE=emulator"):
        assert filled(kernels.a.fill) == 1


def test_one_flag_runs_a_projects_own_tests_on_each_emulated_gpu(tmp_path):
    tests = """if True:
        from demo.kernels import lanes

        lanes.width(WIDTH := bytearray(4), global_size=1)

        def test_width():
            assert WIDTH[0] <= 32"""
    write(tmp_path, PROJECT | {"conftest.py": "import demo.kernels", "test_it.py": tests})
    flags = ["-q", "-p", "clcbuild_pytest", "--clc-emulate", "--junitxml=report.xml"]
    said = python("-m", "pytest", *flags, cwd=tmp_path, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, status=1)
    assert said.endswith("passed on emulator:sm_80, failed on emulator:gfx90a, passed on emulator:gfx11-generic\n")
    assert "assert 64 &lt;= 32" in (tmp_path / "report-gfx90a.xml").read_text()


def test_an_override_is_followed_before_any_program_uses_it(clcbuild, tmp_path):
    def override(name):
        text = f"// Provides: {name}\n__attribute__((overloadable)) uint {name}(int x) {{ return 9; }}"
        write(tmp_path, {"own/one.cl": text})
        return filled(import_package(tmp_path / "kernels").a.fill)

    table = f'[tool.clcbuild]\npackage = "kernels"\nsources = ["a.cl"]\ntargets = ["{CPU}"]\noverrides = ["own"]'
    files = {"a.cl": FILL.replace("VALUE", "abs(*out - 5)"), "own/one.cl": "// Provides: rotate"}
    write(tmp_path, files | {"pyproject.toml": table})
    assert clcbuild("build").status == 0
    assert [override(name) for name in ("clz", "abs")] == [5, 9]

"""clcbuild as users get it, outside the checkout, and the examples built with it in isolation."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import uv

from support.projects import CPU, FILL, PTX, ROOT, make_environment, python, run, write
from support.sampling import sample


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files that git would have, so that no earlier build's files take part."""
    folder = tmp_path_factory.mktemp("checkout")
    listed = subprocess.run(["git", "ls-files", "-zco", "--exclude-standard"], cwd=ROOT, capture_output=True, text=True)
    if listed.returncode:
        pytest.skip("needs a git checkout")
    write(folder, {name: (ROOT / name).read_bytes() for name in listed.stdout.split("\0") if (ROOT / name).is_file()})
    identity = ("-c", "user.name=tests", "-c", "user.email=tests@example.invalid", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All files"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def dist(checkout):
    """clcbuild's sdist, and the wheel made from it."""
    python("-m", "build", "--no-isolation", cwd=checkout)
    return checkout / "dist"


def test_the_wheel_has_every_source_file_and_only_our_names(checkout, dist):
    names = zipfile.ZipFile(next(dist.glob("*.whl"))).namelist()
    tracked = run("git", "ls-files", "clcbuild", "libclc", "plugins", "targets", cwd=checkout).split()
    expected = [
        name.replace("libclc/", "clcbuild_libclc/").removeprefix("plugins/").removeprefix("targets/")
        for name in tracked
    ]
    assert sorted(name for name in names if ".dist-info/" not in name) == sorted(expected)


@pytest.mark.parametrize("origin", sample(["wheel", "sdist", "git"], 1, "origin"))
def test_clcbuild_works_once_installed(checkout, dist, tmp_path, origin):
    patterns = {"wheel": "*.whl", "sdist": "*.tar.gz"}
    requirement = next(dist.glob(patterns[origin])) if origin in patterns else f"git+{checkout.as_uri()}"
    interpreter = make_environment(tmp_path / "env", with_ours=False)
    python("-m", "pip", "--python", interpreter, "install", "--no-compile", requirement)
    write(tmp_path, {"a.cl": FILL})
    targets = f"{CPU},{PTX},amdgcn:gfx1100,r600:cypress"
    run(
        interpreter.with_name("clcbuild"), "compile", "a.cl", "-DVALUE=clz(1)", "-o", "out", "-t", targets, cwd=tmp_path
    )
    check = "import array, out; a = array.array('i', [0]); out.a.fill(a, global_size=1); print(a[0])"
    assert run(interpreter, "-c", check, cwd=tmp_path) == "31\n"


#: A GPU for each default arch.
NVIDIA = {"sm_61": "nvptx:sm_60", "sm_86": "nvptx:sm_80"}
AMD = {
    "gfx906": "amdgcn:gfx9-generic",
    "gfx908": "amdgcn:gfx908",
    "gfx90a": "amdgcn:gfx90a",
    "gfx942": "amdgcn:gfx9-4-generic",
    "gfx1010": "amdgcn:gfx10-1-generic",
    "gfx1030": "amdgcn:gfx10-3-generic",
    "gfx1100": "amdgcn:gfx11-generic",
    "gfx1201": "amdgcn:gfx12-generic",
}


def devices_for(gpus):
    counts = {"cuda": len(NVIDIA.keys() & gpus), "hip": len(AMD.keys() & gpus)}
    return {"cpu", *(f"{kind}:{number}" for kind, count in counts.items() for number in range(count))}


def devices_that_match(wheel, example, folder, gpus):
    """The example checks each device. The real drivers load its binaries, which the stand-ins run in the emulator."""
    shutil.unpack_archive(wheel, folder / "unpacked", "zip")
    paths = {"PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in ("tests", "benchmarks"))}
    printed = python("-m", "support.stand_ins", example, *gpus, cwd=folder / "unpacked", env=paths)
    return {line.partition(": ")[0] for line in printed.splitlines() if " match " in line}


@pytest.mark.parametrize("example", sample(["black_scholes", "matrices"], 1, "pip wheel"))
def test_an_example_builds_with_pip_wheel_and_runs_without_clcbuild(checkout, dist, tmp_path, example):
    source = checkout / "examples" / example
    python("-m", "pip", "wheel", "--no-deps", "--find-links", dist, "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*-py3-none-manylinux*.whl")
    assert {".ptx", ".hsaco", ".so", ".pyi"} <= {Path(name).suffix for name in zipfile.ZipFile(wheel).namelist()}
    interpreter = make_environment(tmp_path / "env", with_ours=False)
    python("-m", "pip", "--python", interpreter, "install", "--no-compile", wheel)
    assert "No module named" in run(interpreter, "-I", "-c", "import clcbuild", status=1)
    assert "match NumPy" in run(interpreter, "-I", "-m", example)
    assert devices_that_match(wheel, example, tmp_path, NVIDIA | AMD) == devices_for(NVIDIA | AMD)


def other_pythons():
    """The supported interpreters that are on the path or in pyenv, apart from this one."""
    versions = [f"3.{minor}" for minor in (11, 12, 13) if minor != sys.version_info.minor]
    found = {version: sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python")) for version in versions}
    return [path for version in versions if (path := next(iter(found[version]), shutil.which(f"python{version}")))]


@pytest.mark.parametrize("interpreter", sample(other_pythons(), 1, "python") or [sys.executable], ids=str)
@pytest.mark.parametrize("example", sample(["black_scholes", "blobs", "matrices"], 1, "uv"))
def test_uv_builds_an_sdist_and_its_wheel_on_another_python(checkout, dist, tmp_path, interpreter, example):
    source = checkout / "examples" / example
    command = (
        uv.find_uv_bin(),
        "build",
        "--python",
        interpreter,
        "--find-links",
        dist,
        "--refresh-package",
        "clcbuild",
    )
    run(*command, "--out-dir", tmp_path, source, env={"CLCBUILD_TARGETS": f"{CPU},{PTX}"})
    shutil.unpack_archive(next(tmp_path.glob("*-py3-none-manylinux*.whl")), tmp_path / "unpacked", "zip")
    assert "match NumPy" in python("-m", example, cwd=tmp_path / "unpacked")


def test_pyfais_own_kernels_give_pyfais_result(checkout, tmp_path):
    source = checkout / "examples" / "azimuthal"
    gpus = dict(sample(NVIDIA.items(), 1, "pyFAI") + sample(AMD.items(), 1, "pyFAI"))
    targets = {"CLCBUILD_TARGETS": ",".join([CPU, *gpus.values()])}
    python("-m", "build", "--no-isolation", "--wheel", "--outdir", tmp_path, source, env=targets)
    assert devices_that_match(next(tmp_path.glob("*.whl")), "azimuthal", tmp_path, gpus) == devices_for(gpus)

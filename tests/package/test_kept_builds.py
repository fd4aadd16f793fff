"""A hook answers an unchanged project from its last build, wherever the project now is."""

import shutil

import pytest

from clcbuild import build
from clcbuild.backends import Project
from support.projects import PTX, python, snapshot, write

FILES = {
    "pyproject.toml": f'[tool.clcbuild]\npackage = "k"\nsources = ["*.cl"]\ntargets = ["{PTX}"]\ninclude-dirs = ["h"]',
    "a.cl": '#warning look\n#include "value.h"\nkernel void k(global int *p) { *p = VALUE; }',
    "h/value.h": "#define VALUE 1",
}


@pytest.fixture
def copy(tmp_path):
    """Of a project that has been built into `tmp_path / "first"`."""
    Project(write(tmp_path / "one", FILES)).build(tmp_path / "first")
    return shutil.move(tmp_path / "one", tmp_path / "two")


def test_an_unchanged_project_is_not_planned_again(copy, tmp_path, monkeypatch, capsys):
    capsys.readouterr()
    monkeypatch.delattr(build, "build_package")
    monkeypatch.delattr("clcbuild.project.plan.make_plan")
    result = (project := Project(copy)).build(tmp_path / "second")
    assert snapshot(tmp_path / "second") == snapshot(tmp_path / "first")
    assert (result.inputs, project.platform_tag()) == ((str(copy / "a.cl"), str(copy / "h/value.h")), "any")
    assert project.source_files(complete=True) == ["a.cl", "h/value.h"]
    assert "warning: look" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["h/value.h", "value.h", "b.cl"], ids=["edited", "shadowed", "added"])
def test_a_change_is_built(copy, tmp_path, name):
    Project(write(copy, {name: "#define VALUE 2"})).build(tmp_path / "second")
    assert snapshot(tmp_path / "second") != snapshot(tmp_path / "first")


def test_a_plugin_that_is_edited_where_it_stands_is_noticed(tmp_path):
    plugin = "import clcbuild.target\n@clcbuild.target.hookimpl\ndef clcbuild_overrides(): print('asked {}')"
    files = {"s-1.dist-info/METADATA": "Name: s\nVersion: 1\n", "s-1.dist-info/entry_points.txt": "[clcbuild]\ns = s\n"}
    script = "from clcbuild.backends import Path, Project; Project(Path()).build(Path('out'))"
    write(tmp_path, FILES)
    for word in ("first", "second"):
        site = write(tmp_path / "site", files | {"s/__init__.py": plugin.format(word)})
        said = [python("-c", script, cwd=tmp_path, env={"PYTHONPATH": str(site)}) for _ in range(2)]
        assert [f"asked {word}" in each for each in said] == [True, False]

"""What is installed is read as the standard library reads it."""

from importlib import metadata

from clcbuild.execution import distributions
from support.projects import write


def test_entry_points_and_versions_agree_with_the_standard_library(tmp_path, monkeypatch):
    points = "[other]\na = b\n\n[clcbuild]\r\n# c = d\nmine=my.module:Plugin [extra]\n"
    files = {"new/My_Plugin-2.0.dist-info/entry_points.txt": points, "new/legacy.egg-info/entry_points.txt": points}
    write(tmp_path, files | {"old/my.plugin-1.dist-info/entry_points.txt": "[clcbuild]\nhidden = old"})
    for folder in ("old", "new"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    expected = [(each.name, each.value.removesuffix(" [extra]")) for each in metadata.entry_points(group="clcbuild")]
    assert sorted(distributions.entry_points("clcbuild")) == sorted(expected)
    assert ("mine", "my.module:Plugin") in expected
    assert distributions.version("llvmlite") == metadata.version("llvmlite")

"""What is installed is cached only for as long as it stays so."""

import importlib.metadata

from clcbuild.execution import distributions
from support.projects import python, write


def test_a_plugin_that_is_installed_changed_or_removed_is_noticed(tmp_path, monkeypatch, own_cache):
    def strangers():
        return [plugin for plugin in distributions.plugins() if plugin[0] == "stranger"]

    monkeypatch.syspath_prepend(tmp_path)
    assert strangers() == []
    for value, module, attribute in (("one", "one", None), ("two:inner [extra]", "two", "inner")):
        entries = {"METADATA": "Name: stranger\nVersion: 1\n", "entry_points.txt": f"[clcbuild]\nstranger = {value}\n"}
        write(tmp_path / "stranger-1.dist-info", entries)
        assert strangers() == [("stranger", value, module, attribute)]
    (tmp_path / "stranger-1.dist-info/entry_points.txt").unlink()
    assert strangers() == []


def test_a_second_process_need_not_ask_importlib(own_cache):
    script = """if True:
        import sys
        from clcbuild.execution import distributions
        print(distributions.tool_versions()["llvmlite"], "importlib.metadata" in sys.modules)"""
    version = importlib.metadata.version("llvmlite")
    assert [python("-c", script) for _ in range(2)] == [f"{version} True\n", f"{version} False\n"]

"""The docs' samples work, and their links lead somewhere."""

import ast
import re
import shlex
import tomllib

import pytest

from clcbuild.project.settings import Settings
from clcbuild.project.table_reader import read_table
from support import pocl
from support.projects import ROOT, make_environment, run, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
#: On these pages, a block with a title is a file, and the `sh` and other `python` blocks run in order.
WORKED = [f"using/{name}" for name in ("tutorial", "programs", "from-pyopencl", "testing-kernels", "emulator")]
WORKED += ["using/run-time", "reference/commands", "extending/writing-a-target"]

_BLOCK = re.compile(r'^```(\w*)(?: title="(.*)")?\n((?:.*\n)*?)```$', re.MULTILINE)


@pytest.mark.parametrize("page", WORKED)
def test_the_samples_run(tmp_path, page):
    interpreter, folder = make_environment(tmp_path / "env", with_ours=True), tmp_path / "work"
    folder.mkdir()
    ran = 0
    for language, title, text in _BLOCK.findall((ROOT / f"docs/{page}.md").read_text()):
        if title:
            write(folder, {title: text})
        elif language == "sh":
            ran += len([run(interpreter, "-m", *shlex.split(line), cwd=folder) for line in text.splitlines()])
        elif language == "python":
            if "import pyopencl" in text:
                pocl.pocl_queue()  # This skips the rest without a driver.
            run(interpreter, "-c", text, cwd=folder)
    assert ran > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_fragments_parse_and_use_real_keys(page):
    for language, _, text in _BLOCK.findall(page.read_text()):
        if language == "python":
            assert ast.parse(text).body
        elif language == "toml":
            assert read_table(Settings, tomllib.loads(text).get("tool", {}).get("clcbuild", {}), "tool.clcbuild")


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", _BLOCK.sub("", page.read_text())):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {path}#{anchor}"
    assert [
        page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in PAGES[0].read_text()
    ] == []

"""Each faulty kernel in this folder is reported at its line, and its mended twin is not; see twins.h."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from clcbuild.target import Target
from support.building import build_files

ARCHS = ["sm_80", "gfx90a", "gfx11-generic"]
FOLDER = Path(__file__).parent
FAULTY = ["memory", "races", "unwritten", "flow"]
LOCAL_SIZES = {"group_of_one_wave": 32, "collectives_in_a_partial_wave": 40}


class Mark(NamedTuple):
    level: str
    place: str
    pattern: str


def marks_by_kernel(name):
    """A helper's marks are those of the kernel after it."""
    found, marks = {}, []
    for number, line in enumerate((FOLDER / f"{name}.cl").read_text().splitlines(), 1):
        if kernel := re.match(r"kernel .*?void (\w+)", line):
            found[kernel[1]] = marks
        if mark := re.search(r"// (error|note|race|either):? ?(.*)", line):
            marks.append(Mark(mark[1], f"{name}.cl:{number}:", mark[2]))
        if line == "}" and found and marks is list(found.values())[-1]:
            marks = []
    return found


CASES = [pytest.param(name, *each, id=each[0]) for name in FAULTY for each in marks_by_kernel(name).items()]


def build(folder, names, mended):
    files = {f"{name}.cl": (FOLDER / f"{name}.cl").read_text() for name in names}
    table = {"sources": list(files), "std": "CL2.0", "defines": {"MENDED": mended}, "options": ["-w"]}
    files["twins.h"] = (FOLDER / "twins.h").read_text()
    return build_files(folder, files, targets=[f"emulator:{arch}" for arch in ARCHS], **table)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return build(tmp_path_factory.mktemp("faulty"), FAULTY, 0)


@pytest.fixture(scope="module")
def mended(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Target, "splits", False)  # Pieces take longer, and the faulty kernels have them.
        return build(tmp_path_factory.mktemp("mended"), [*FAULTY, "idioms"], 1)


def launch(package, program, name, arch):
    kernel, device = package.programs[program][name], package.Device(f"emulator:{arch}")
    makers = {
        "out": lambda: np.full(256, -1, np.int32),
        "in": lambda: np.random.default_rng(0).permutation(256).astype(np.int32),
        "zeros": lambda: np.zeros(256, np.int32),
        "reals": lambda: np.zeros(256, np.float32),
        "triples": lambda: np.zeros((256, 4), np.float32),
        "records": lambda: np.zeros(256 * 16, np.uint8),
        "bytes": lambda: np.zeros(256, np.uint8),
        "seven_bytes": lambda: np.ones(7, np.uint8),
        "three_numbers": lambda: np.ones(3, np.int32),
        "empty": lambda: device.empty(256, "int32"),
        "empty_reals": lambda: device.empty(256, "float32"),
        "empty_halves": lambda: device.empty(255, "float16"),
        "picture": lambda: package.Image(np.zeros((8, 16, 4), np.float32)),
        "three_ints": lambda: package.Local(12),
        "null": lambda: None,
        "n": lambda: 256,
    }
    names = re.findall(r"(\w+)[,)]", str(kernel.signature.declaration()).rpartition("(")[2])
    arguments = [package.Local(512) if each.endswith("room") else makers[each]() for each in names]
    size = LOCAL_SIZES.get(name, 128)
    kernel(*arguments, global_size=256 // size * size, local_size=size, device=device)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize(("program", "name", "marks"), CASES)
def test_a_fault_is_reported_at_its_line(faulty, program, name, marks, arch):
    with pytest.raises(faulty.KernelError) as raised:
        launch(faulty, program, name, arch)
    report = str(raised.value)
    located = re.findall(r"^(\w+\.cl:\d+:)\S* (error|note): (.*)", report, re.MULTILINE)
    assert located[0][1] == "error" and located[0][2].startswith(f"{name}: "), report
    for mark in marks:
        if mark.level == "note":
            assert any(each[0] == mark.place and re.search(mark.pattern, each[2]) for each in located[1:]), report
        else:
            assert re.search(mark.pattern, report, re.DOTALL), report
    places = {place for place, *_ in located}
    if marks[0].level == "race":
        assert "data race" in located[0][2] and places == {mark.place for mark in marks}, report
    elif marks[0].level == "either":
        assert marks[-1].place in places and places <= {mark.place for mark in marks}, report
    else:
        assert [located[0][0]] == [mark.place for mark in marks if mark.level == "error"], report


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("errors", ["mixed", "below"], ids=["waves in order", "waves in reverse"])
@pytest.mark.parametrize("program", [*FAULTY, "idioms"])
def test_right_kernels_are_not_reported(mended, program, errors, arch, monkeypatch):
    monkeypatch.setenv("CLCBUILD_EMULATOR_ERRORS", errors)
    reports = []
    for name in marks_by_kernel(program):
        try:
            launch(mended, program, name, arch)
        except mended.KernelError as error:
            reports.append(str(error))
    assert not reports, "\n".join(reports)

"""What a stranger's driver must have, may leave out, and is told."""

import array
import importlib
from pathlib import Path

import pytest

from clcbuild.project.registry import Registry
from clcbuild.runtime import YIELDING_EXPORTS
from clcbuild_nvptx import Nvptx
from support.building import build_files, import_package

SOURCE = "kernel void k(global int *out, int n) {}"

#: The least that the manual asks for. Its launch writes down where it ran, the number and the groups.
PLAIN = """
import ctypes

from clcbuild.runtime.devices import KernelError
from clcbuild.runtime.ranges import Limits


class Toy:
    description, spec, limits = "a toy", "toy", Limits((), 4, (4, 4, 4), 4)

    def __init__(self, name):
        self.name = name

    def choose(self, binaries):
        return next((each for each in binaries if self.name in ("toy:0", f"toy:{each.arch}")), None)

    def load(self, binary, signature):
        self.arch = int(binary.arch[3:])
        return self

    def launch(self, call, work, stream):
        address, number = call.values
        if number < 0:
            raise KernelError("k: a negative number")
        (ctypes.c_int * 3).from_address(address)[:] = self.arch, number, work.groups


def open_devices():
    return [Toy("toy:0")]
"""
BY_ARCH = PLAIN + "\ndef open_devices_for(archs):\n    return [Toy(f'toy:{arch}') for arch in archs]\n"
RANKED = f"""{PLAIN}
from clcbuild.runtime.host_memory import HostMemory
from clcbuild.runtime.memory import Properties, Rank

ranks = list(Rank)


class Ranked(Toy):
    def __init__(self, rank):
        self.name, self.rank, self.own = f"toy:{{rank.name}}", rank, HostMemory()

    def choose(self, binaries):
        return binaries[0]

    def properties(self):
        return Properties(self.rank, 1, 1 << 20, 0, 4, 1)

    def memory(self):
        return self.own


def open_devices():
    return list(map(Ranked, ranks))
"""


@pytest.fixture
def with_driver(tmp_path, monkeypatch):
    def build(text, files=None):
        (tmp_path / "driver.py").write_text(text)
        monkeypatch.setattr(Nvptx, "driver", tmp_path / "driver.py")
        monkeypatch.setattr(Nvptx, "device_kind", "toy")
        return build_files(tmp_path, files or {"main.cl": SOURCE}, Registry(), targets=["nvptx:sm_90", "nvptx:sm_80"])

    return build


def launched(package, device, number=7):
    out = array.array("i", [0, 0, 0])
    package.main.k(out, number, global_size=8, device=device)
    return list(out)


def test_a_launcher_needs_only_launch(with_driver):
    package, out = with_driver(PLAIN), array.array("i", [0, 0, 0])
    assert [launched(package, "toy", number) for number in range(20)] == [[90, number, 2] for number in range(20)]
    package.main.k.prepare(out, 5, global_size=12, device="toy:0")()
    assert list(out) == [90, 5, 3]


def test_a_device_needs_no_memory(with_driver):
    package = with_driver(PLAIN)
    toy = package.Device()
    assert (toy.name, launched(package, toy), package.main.k.max_work_group_size(toy)) == ("toy:0", [90, 7, 2], 4)
    with pytest.raises(package.DeviceError, match="the driver of toy:0 has no arrays"):
        toy.zeros(1)


def test_the_best_device_has_the_highest_rank_and_two_methods_give_it_arrays(with_driver):
    folder = Path(with_driver(RANKED).__file__).parent
    best_first = ["NATIVE_GPU", "PORTABLE_GPU", "NATIVE_CPU", "OTHER", "EMULATED"]
    for place, name in enumerate(best_first):
        package = import_package(folder)
        driver = importlib.import_module(f"{package.__name__}._runtime.driver_toy")
        driver.ranks = [driver.Rank[each] for each in reversed(best_first[place:])]
        assert package.Device().name == f"toy:{name}"
    out = package.Device().zeros(3, "int32")
    package.main.k(out, 7, global_size=8)
    assert out.get().tolist() == [90, 7, 2]
    with pytest.raises(TypeError, match="is another package's array on toy:EMULATED"):
        import_package(folder).main.k(out, 7, global_size=8)
    with pytest.raises(BufferError, match="other libraries cannot reach"):
        out.__dlpack__()


def test_a_driver_may_name_its_devices_after_the_archs_that_were_built(with_driver):
    package = with_driver(BY_ARCH)
    rows = [(row.name, row.usable) for row in package.devices() if row.name.startswith("toy")]
    assert rows == [("toy:sm_90", True), ("toy:sm_80", True)]
    assert [launched(package, name)[0] for name in ("toy:sm_80", "toy:sm_90", "toy", "toy:1")] == [80, 90, 90, 80]
    with pytest.raises(package.DeviceError, match="there is no device 'toy:sm_70'; there is: toy:sm_90, toy:sm_80"):
        launched(package, "toy:sm_70")


def test_a_fault_is_the_packages_kernel_error(with_driver, tmp_path):
    package = with_driver(PLAIN)
    with pytest.raises(package.KernelError, match="a negative number") as caught:
        launched(package, "toy", -1)
    assert isinstance(caught.value, RuntimeError) and "KernelError" in package.__all__
    assert "import KernelError as KernelError" in next(tmp_path.glob("*/__init__.pyi")).read_text()


def test_a_program_with_the_name_of_a_later_export_keeps_it(with_driver, tmp_path):
    package = with_driver(PLAIN, {f"{name}.cl": SOURCE for name in YIELDING_EXPORTS})
    stub = next(tmp_path.glob("*/__init__.pyi")).read_text()
    for name in YIELDING_EXPORTS:
        assert list(getattr(package, name)) == ["k"] and package.__all__.count(name) == 1
        assert f"\n{name}: _Program" in stub and f"import {name} as {name}" not in stub
    assert package.devices()[-1].usable

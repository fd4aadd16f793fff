"""Builds kernels from text, as a user's project would."""

from pathlib import Path

import workloads.building
from clcbuild_pytest import building
from clcbuild_pytest.building import import_package
from clcbuild_pytest.building import installed as registry
from support import foreign

__all__ = ["Builder", "build_files", "import_package", "registry"]


def build_files(folder, files, plugins=None, **table):
    """Write `files` below `folder`, build the table's keys (`include_dirs` for `include-dirs`), and import."""
    return building.build_files(Path(folder), files, plugins or registry(), {"targets": ["cpu"]} | table)


class Builder(workloads.building.Builder):
    """In pytest's temporary folders. The kernels of another system or processor run through `support.foreign`."""

    def __init__(self, name, tmp_path_factory):
        super().__init__(name, tmp_path_factory.mktemp("builds"))
        self.is_foreign = not self.emulated and self.spec not in map(str, registry().resolve(["cpu"], {}))

    def package(self, source, **table):
        package = super().package(source, **table)
        is_first = table.get("targets", [self.spec])[:1] == [self.spec]
        return foreign.emulated(package) if self.is_foreign and is_first else package

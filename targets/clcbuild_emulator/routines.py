"""The routines that translated code calls, compiled for the host from the .cl files of this package.

A function there whose first parameter is the wave is a routine as it stands. Any other works on one lane's values,
and include/routines.h makes routines of it. A file is compiled when a program first needs it, and then cached.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clcbuild import toolchain
from clcbuild.errors import BuildError
from clcbuild.llvm import Machine
from clcbuild.target import Arch
from clcbuild_emulator import vocabulary

_HERE = Path(__file__).parent
_SHARED_FOLDERS = ("machine", "arithmetic")
_C_TYPES = {"i1": "bool", "i8": "uchar", "i16": "ushort", "i32": "uint", "i64": "ulong", "ptr": "wave"}
BYTES = {"bool": 1, "uchar": 1, "ushort": 2, "half": 2, "uint": 4, "float": 4, "ulong": 8, "double": 8}
_FLAGS = (
    *("-x", "cl", "-cl-std=CL2.0", "-cl-ext=+all", "-nostdsysteminc", "-nobuiltininc", "-fno-builtin", "-fno-ident"),
    *("-ffp-contract=off", "-fwrapv", "-relaxed-aliasing", "-fvisibility=hidden", "-ffunction-sections"),
    *("-mrelocation-model", "pic", "-pic-level", "2", "-I", str(_HERE / "include")),
)


class Function(NamedTuple):
    path: Path
    result: str
    operands: tuple[str, ...]
    """Their types in OpenCL C, without signs."""


@functools.cache
def functions(folder: str, host: Arch) -> dict[str, Function]:
    """Those of an instruction set's folder, and those that all share."""
    found: dict[str, Function] = {}
    for path in (path for name in (*_SHARED_FOLDERS, folder) for path in sorted((_HERE / name).glob("*.cl"))):
        for name, (result, *operands) in _types(path, host).items():
            assert name not in found, f"{name} is in both {path.name} and {found[name].path.name}"
            found[name] = Function(path, result, tuple(operands))
    return found


def always_needed() -> list[Path]:
    return sorted((_HERE / "machine").glob("*.cl"))


@functools.cache
def compiled(path: Path, host: Arch) -> bytes:
    """An object with a file's routines."""

    def make() -> bytes:
        text = "\n".join(['#include "routines.h"', *_routines(_types(path, host))])
        return _clang(path, text, host, "-O2", "-vectorize-loops", "-emit-obj")

    return toolchain.cached(["object", *_key(path, host)], make)


@functools.cache
def _types(path: Path, host: Arch) -> dict[str, list[str]]:
    """The result and operands of each function."""

    def read() -> dict[str, list[str]]:
        with Machine(host, False).parse(_clang(path, "", host, "-emit-llvm-bc")) as module:
            return {
                function.name: [_C_TYPES.get(kind, kind) for kind in map(str, function.global_value_type.elements)]
                for function in module.functions
                if not function.is_declaration and function.linkage.name == "external"
            }

    return toolchain.cached(["types", *_key(path, host)], read)


def _key(path: Path, host: Arch) -> list[object]:
    headers = sorted(path.parent.glob("*.h"))
    return [path, *headers, _HERE / "include", Path(__file__), list(vocabulary.definitions()), host.triple, host.cpu]


def _routines(types: dict[str, list[str]]) -> Iterator[str]:
    for name, (result, *operands) in types.items():
        if operands[0] == "wave":
            continue
        from_bits = ", ".join(f"FROM_{kind}(bits[{index}])" for index, kind in enumerate(operands))
        wide = sum(1 << index for index, kind in enumerate(operands) if BYTES[kind] == 8)
        yield f"OPERATION({name}, {result}, ({from_bits}), {len(operands)}, {wide})"

        in_rows = list(enumerate(operands))[name.startswith("atomic_") :]

        def listed(template: str) -> str:
            return ", ".join(template.format(index=index, kind=kind) for index, kind in in_rows)  # noqa: B023

        rows = f"({listed('*row{index} = row(wave, number{index})')}), ({listed('row{index}')})"
        parameters = listed("uint number{index}")
        if name.startswith("atomic_"):
            yield f"ATOMIC({name}, {int('compare_swap' in name)}, {rows}, {parameters})"
        else:
            values = f"({listed('READ({kind}, row{index}, lane)')}), ({listed('FIRST({kind}, row{index})')})"
            yield f"ROUTINES({name}, {result}, {rows}, {values}, {parameters})"


def _clang(path: Path, ending: str, host: Arch, *flags: str) -> bytes:
    source = "\n".join([*vocabulary.definitions(), f'#include "{path.name}"', ending])
    arguments = ["-triple", host.triple, "-target-cpu", host.cpu, *_FLAGS, "-I", str(path.parent), *flags]
    result = toolchain.run_clang([*arguments, "-", "-o", "-"], stdin=source.encode())
    if result.returncode:
        raise BuildError(result.stderr.decode(errors="replace"))
    return result.stdout

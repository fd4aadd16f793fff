"""Loads a library of translated GPU code, and runs a kernel of it on memory that already has its addresses."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import os
import struct
from collections.abc import Iterable, Sequence
from typing import Any

from clcbuild.runtime.devices import DeviceError, KernelError

from . import emulator_records as records
from .emulator_launch import Grid, Kernel, Launch, Memory, Object, address_of
from .emulator_records import CHECKS, Erring, Fault

ERRORS_VARIABLE, CHECKS_VARIABLE = "CLCBUILD_EMULATOR_ERRORS", "CLCBUILD_EMULATOR_WITHOUT_CHECKS"


def chosen_erring() -> Erring:
    text = os.environ.get(ERRORS_VARIABLE) or "mixed"
    if text.upper() not in Erring.__members__:
        raise ValueError(f"{ERRORS_VARIABLE} must be exact, above, below or mixed, not {text!r}")
    return Erring[text.upper()]


class Library:
    """Translated binaries, loaded. Their variables keep their values from one launch to the next."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        library.clc_describe.restype = library.clc_explain.restype = ctypes.c_char_p
        described = json.loads(library.clc_describe())
        if described["host"].endswith(("-v3", "-v4")) and not library[f"clc_has_x86_64_{described['host'][-2:]}"]():
            raise DeviceError(
                f'this processor is not {described["host"]}; set host = "x86-64" in [tool.clcbuild.target.emulator]'
            )
        self.kernels = {name: Kernel(*fields) for name, fields in described["kernels"].items()}
        self._without_checks: list[str] = described["without_checks"]
        self._sites = bytearray.fromhex(described["sites"])
        words = described["constants"]
        self._constants = bytearray().join(struct.pack("<I", word) * records.MOST_LANES for word in words)
        self._contents = [bytearray.fromhex(text).ljust(size, b"\0") for _, size, _, text in described["segments"]]
        self._segments = [
            Memory(address, size, address_of(content), writable, "the program's variables")
            for (address, size, writable, _), content in zip(described["segments"], self._contents, strict=True)
        ]

    def checks(self) -> int:
        """A bit for each `Fault` that is to be reported."""
        names = os.environ.get(CHECKS_VARIABLE, "").replace(",", " ").split()
        if unknown := [name for name in names if name not in CHECKS]:
            raise ValueError(f"{CHECKS_VARIABLE} has {unknown[0]!r}, and the checks are: {', '.join(CHECKS)}")
        return ~sum({1 << CHECKS[name] for name in (*names, *self._without_checks)}) & 0xFFFFFFFF

    def run(
        self,
        name: str,
        grid: Grid,
        arguments: Iterable[bytes],
        memories: Sequence[Memory],
        objects: Sequence[Object] = (),
        erring: Erring | None = None,
    ) -> None:
        """`arguments` has the bytes of each parameter. `memories` are all that the kernel may reach."""
        kernel, checks = self.kernels[name], self.checks()
        if not kernel.entry_site:  # The binary came without notes.
            checks &= ~(1 << Fault.RACE | 1 << Fault.UNWRITTEN)
        launch = Launch(kernel, grid, arguments, [*memories, *self._segments], objects, checks)
        with contextlib.closing(launch):
            record = launch.record
            record.sites, record.constants = address_of(self._sites), address_of(self._constants)
            record.erring = chosen_erring() if erring is None else erring
            while self._library.clc_emulate(ctypes.byref(record)):
                if record.wants_room:
                    launch.add_room()
            if record.finding.cause.fault or (kernel.unwritten and checks >> Fault.UNWRITTEN & 1):
                from .emulator_reports import Report

                raise KernelError(str(Report(name, launch, self._explanations)))

    @functools.cached_property
    def _explanations(self) -> dict[str, Any]:
        """What only a fault needs."""
        return {**json.loads(self._library.clc_explain()), "sites": list(struct.iter_unpack(records.SITE, self._sites))}

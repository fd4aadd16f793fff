"""Runs sections of a kit on the stand-in for NVIDIA's or AMD's driver: on_stand_in.py KIT cuda|hip SECTION..."""

import os
import re
import sys
from pathlib import Path

kit, kind, *sections = sys.argv[1:]
sys.path[:0] = [kit, str(Path(__file__).parents[1])]

import imitations  # noqa: E402

from support.stand_ins import Cuda, Hip  # noqa: E402
from support.stand_ins.boundary import connect  # noqa: E402

#: The first asks what the stand-in only assumes, and the second starts processes that import the real CuPy.
NEED_HARDWARE = r"marked \.ptr \.(shared|const)|first result"

driver = Cuda(newest_ptx=(99, 0)) if kind == "cuda" else Hip()  # nvcc writes its own newest.
os.environ[f"CLCBUILD_{kind.upper()}_LIBRARY"] = connect(driver)
driver.memory_bytes = 64 << 20  # One check takes it all.
imitations.install(driver)
sys.modules["jax"] = None

import run  # noqa: E402
from machine import Machine  # noqa: E402

machine = Machine(f"{kind}:0", 0.001)
machine.twin_format = "ptx"  # The emulator does not run NVIDIA's machine code.
for section in sections:
    for part in run.parts_of(section, machine):
        if not re.search(NEED_HARDWARE, part[0]):
            for line in run.part_lines(machine, part):
                print(*line)
sys.exit("\n".join(map(str, driver.violations)) or None)

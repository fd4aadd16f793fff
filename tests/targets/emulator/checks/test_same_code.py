"""The notes that the checks need leave the instructions as they ship."""

import re

import pytest

from clcbuild.elf import Elf
from clcbuild_emulator import notes
from clcbuild_emulator.amdgcn import functions
from support import sampling
from support.machine_code import compile_source
from workloads.classic_kernels import FOLDER
from workloads.corpus import PEER_FILES, corpus_folder

SPECS = ["nvptx:sm_80", "amdgcn:gfx90a", "amdgcn:gfx11-generic", "r600:cypress"]
#: These only tell the hardware when to issue others. The traced code has no `s_clause`, which the rest count.
HINTS = ("s_clause", "s_delay_alu", "s_nop", "s_code_end")


SOURCES = {
    "private and local arrays": lambda: (
        """
        constant int table[5] = {2, 3, 5, 7, 11};
        kernel void k(global int *out, global const int *in, local int *room, int n) {
          local int first[64], second[64];
          int own[40], at = get_local_id(0);
          if (at >= n) { out[at] = 0; return; }
          for (int i = 0; i < n; i++) own[i] = in[i] + in[i + 1];
          first[at] = own[at];
          second[at] = room[at] = table[in[at]];
          barrier(CLK_LOCAL_MEM_FENCE);
          if (at & 1) out[at] = first[at ^ 1] + second[at + 1];
          else out[at + 1] = atomic_inc(room);
        }"""
    ),
    **{path.stem: path.read_text for path in sorted(FOLDER.glob("*.cl"))},
    **{name: lambda name=name: f'#include "{corpus_folder() / name}"' for name in PEER_FILES},
}
FIRST, *OTHERS = SOURCES
CASES = [(FIRST, spec) for spec in SPECS[:3]]
CASES += sampling.sample([(FIRST, SPECS[3]), *((name, spec) for name in OTHERS for spec in SPECS[:3])], 1, "same code")


def without_lines(ptx):
    about_lines = r"\s*($|\.loc\s|\.file|\.section\s+\.debug|\$L__(tmp|func_begin|func_end)\d+:)"
    return [line for line in ptx.decode().splitlines() if not re.match(about_lines, line)]


def without_hints(binary, arch):
    """Each instruction's bytes. Distances change with the hints, so a branch has the number of its target instead."""
    listing, text = [], Elf(binary).section(".text")
    for body in functions(Elf(binary), arch).values():
        kept = [each for each in body if each.name not in HINTS]
        for index, each in enumerate(kept):
            content = text.content[each.address - text.address : each.next - text.address]
            if each.name.startswith(("s_branch", "s_cbranch")):
                target = each.next + 4 * each.signed("immediate", 16)
                content = sum(other.address < target for other in kept)
            elif any(other.name == "s_getpc_b64" for other in kept[max(index - 4, 0) : index]):
                content = content[:4]
            listing.append((each.name, content))
    return listing


@pytest.mark.parametrize(("name", "spec"), CASES)
def test_the_checked_instructions_are_those_that_ship(name, spec, monkeypatch):
    target, _, arch = spec.partition(":")
    checked = []
    monkeypatch.setattr(
        "clcbuild.codegen.pipeline.Pipeline._derive", lambda _, __, ___, origins: checked.extend(origins) or []
    )
    shipped = compile_source(SOURCES[name](), [spec, f"emulator:{arch}"], options=["-w"])
    assert len(shipped) == len(checked) > 0
    for plain, traced in zip(shipped, checked, strict=True):
        code, pieces = notes.unpack(traced.content)
        assert any(piece.instructions for piece in pieces)
        if target == "nvptx":
            assert without_lines(code) == without_lines(plain.content)
        elif arch.startswith("gfx1"):
            assert without_hints(code, arch) == without_hints(plain.content, arch)
        else:
            assert Elf(code).section(".text").content == Elf(plain.content).section(".text").content

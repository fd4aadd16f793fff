"""Draws the chart of cpu_kernels.py: a dot for each kernel, at its speed over that of Intel's runtime."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_WIDTH, _LEFT, _RIGHT, _TOP, _BAND = 760, 210, 730, 64, 52
_INK, _FAINT, _TUNED, _HELD_OUT = "#24292f", "#d0d7de", "#0969da", "#bc4c00"


class Row(NamedTuple):
    """One kernel's seconds on each side, which are infinite where it cannot run."""

    name: str
    held_out: bool
    ours: float
    intel: float
    pocl: float

    @property
    def over_intel(self) -> float:
        return self.intel / self.ours

    @property
    def over_better(self) -> float:
        return min(self.intel, self.pocl) / self.ours


def _text(x: float, y: float, words: str, anchor: str = "middle", weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}" fill="{_INK}">{words}</text>'


def _upright(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{colour}" stroke-width="{width}"/>'


def draw(results: Mapping[str, Sequence[Row]]) -> str:
    """`results` has the rows of each measurement, by its description."""
    bands = [
        (f"{len(some)} {label}, {cores}", colour, some)
        for label, held_out, colour in (("held out", True, _HELD_OUT), ("tuned", False, _TUNED))
        for cores, rows in results.items()
        if (some := [row for row in rows if row.held_out == held_out])
    ]
    powers = [math.log2(row.over_intel) for rows in results.values() for row in rows]
    least, most, bottom = min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers))), _TOP + _BAND * len(bands)

    def place(ratio: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (math.log2(ratio) - least) / (most - least)

    parts = [
        _text(16, 26, "Kernels on the CPU: times as fast as Intel's OpenCL runtime", "start", "bold"),
        _text(16, 46, "A dot is a kernel, and a bar is the geometric mean.", "start"),
    ]
    for ratio in (2.0**power for power in range(least, most + 1)):
        parts.append(_upright(place(ratio), _TOP, bottom, _INK if ratio == 1 else _FAINT))
        parts.append(_text(place(ratio), bottom + 18, f"{ratio:g}"))
    for index, (label, colour, rows) in enumerate(bands):
        middle, mean = _TOP + _BAND * (index + 0.6), statistics.geometric_mean(row.over_intel for row in rows)
        parts.append(_text(_LEFT - 14, middle + 4, label, "end"))
        for at, row in enumerate(sorted(rows, key=lambda row: row.over_intel)):
            centre = f'cx="{place(row.over_intel):.0f}" cy="{middle + 7 * (at % 3 - 1):.0f}"'
            parts.append(f'<circle {centre} r="4" fill="{colour}" opacity="0.6"><title>{row.name}</title></circle>')
        parts.append(_upright(place(mean), middle - 14, middle + 14, _INK, 3))
        parts.append(_text(place(mean), middle - 18, f"{mean:.1f}", weight="bold"))
    size = f'width="{_WIDTH}" height="{bottom + 32}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])

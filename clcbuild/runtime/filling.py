"""Fills a device's memory with an item of any size, though drivers repeat only a few bytes."""

from __future__ import annotations

import math

from .memory import Memory

_WIDTHS = (1, 2, 4)


def fill(memory: Memory, address: int, size: int, item: bytes) -> None:
    """It only queues work. An upload of the item would wait for the device."""
    for width in _WIDTHS:
        if item == item[:width] * (len(item) // width) and not address % width:
            memory.fill(address, item[:width], size)
            return
    # The first item is filled word by word, and then the filled part is doubled until it is the whole.
    done = len(item)
    width = math.gcd(max(_WIDTHS), address, done)
    for offset in range(0, done, width):
        memory.fill(address + offset, item[offset : offset + width], width)
    while done < size:
        memory.copy(address + done, address, min(done, size - done))
        done *= 2

"""Lays out the memory that one thread uses for the work-group that it is running."""

from clcbuild.runtime.abi import MAX_LOCAL_SIZE

#: The largest alignment of an OpenCL C type.
_ALIGNMENT = 128
MARGIN = 128
"""The bytes at both ends of local memory that idle lanes may read and write back. The driver leaves them too."""


class Scratch:
    def __init__(self, size: int = 0, most_items: int = MAX_LOCAL_SIZE, *, has_records: bool = False) -> None:
        self.size, self._most_items = size, most_items
        self.has_records = has_records
        """Whether the values that one gang saves lie together. Single work-items have an array for each value."""

    def reserve(self, size: int, align: int = 1) -> int:
        """The offset of a new region."""
        offset = self.size + -self.size % align
        self.size = offset + size + -size % _ALIGNMENT
        return offset

    def reserve_per_item(self, size: int, align: int = 1) -> int:
        """The offset of a new array with an element for each work-item, or each gang."""
        # Without the extra line, one work-item's elements of all the arrays would share a cache set.
        return self.reserve(size * self._most_items + _ALIGNMENT, align)

"""Finds the bright regions of an image. It goes to the device once, and only the labels come back."""

import numpy as np
from numpy.typing import NDArray

from .kernels import Device, DeviceArray, components, filters

_MAX_RADIUS = 6  # Beyond it, the blur's sums do not fit in 32 bits.


def find_blobs(
    image: NDArray[np.uint8], level: int, radius: int = 2, device: Device | str | None = None
) -> NDArray[np.int32]:
    """Number the regions that are brighter than `level` after a blur, from 1 in reading order. The rest is 0."""
    if image.ndim != 2 or image.size >= 2**31 or not 0 <= radius <= _MAX_RADIUS:
        raise ValueError(f"needs an image of under 2**31 pixels and a radius from 0 to {_MAX_RADIUS}")
    blurred = _blur(Device(device).array(image), radius)
    mask = blurred.device.empty(image.shape, np.uint8)
    filters.threshold(mask, blurred, int(level) * 16**radius, global_size=mask.size)
    labels: NDArray[np.int32] = _label(mask).get()
    return labels


def _blur(image: DeviceArray, radius: int) -> DeviceArray:
    """Its brightness is 16**radius times the image's."""
    across, both = (image.device.empty(image.shape, np.uint32) for _ in range(2))
    filters.blur_rows(across, image, radius, global_size=image.shape[::-1])
    filters.blur_columns(both, across, radius, global_size=image.shape[::-1])
    return both


def _label(mask: DeviceArray) -> DeviceArray:
    height, width = mask.shape
    parents, numbers, labels = (mask.device.empty(mask.shape, np.int32) for _ in range(3))
    counts = mask.device.empty(height, np.int32)
    components.find_runs(parents, mask, width, global_size=height)
    components.join_runs(parents, mask, global_size=(width, height))
    components.count_roots(counts, parents, width, global_size=height)
    components.number_roots(numbers, parents, counts, width, global_size=height)
    components.label(labels, parents, numbers, global_size=mask.size)
    return labels

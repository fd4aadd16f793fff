"""Finds the spots of a noisy image on every device of this machine, and checks them with NumPy."""

import numpy as np

from . import find_blobs
from .kernels import devices

SIZE, SPACING = 256, 32
y, x = np.indices((SIZE, SIZE))
in_a_spot = np.hypot(x % SPACING - SPACING / 2, y % SPACING - SPACING / 2) < 9
image = (150 * in_a_spot + np.random.default_rng(0).integers(0, 100, in_a_spot.shape)).astype(np.uint8)

for device in devices():
    if not device.usable:
        print(f"{device.name}: {device.description}")
        continue
    labels = find_blobs(image, level=125, device=device)
    at_the_centres = labels[SPACING // 2 :: SPACING, SPACING // 2 :: SPACING]
    np.testing.assert_array_equal(np.sort(at_the_centres, axis=None), np.arange(1, labels.max() + 1))
    print(f"{device.name}: the {labels.max()} blobs match NumPy's spots")

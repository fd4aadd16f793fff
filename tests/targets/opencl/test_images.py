"""The devices' own images give what clcbuild's do on the CPU."""

import operator
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

FORMATS = [
    ("float32", 1, None, None),
    ("float32", 2, None, None),
    ("float32", 3, None, None),
    ("float32", 1, "LUMINANCE", None),
    ("float16", 4, None, None),
    ("uint8", 3, None, None),
    ("uint8", 4, None, None),
    ("uint8", 4, "BGRA", "unorm_int8"),
    ("uint16", 4, "ABGR", "unorm_int16"),
]
SAMPLERS = [(False, "clamp_to_edge", "nearest"), (True, "repeat", "nearest"), (False, "clamp_to_edge", "linear")]


def pixels(dtype, channels):
    return np.random.default_rng(0).integers(0, 200, (5, 7, channels)).astype(dtype)


@pytest.mark.parametrize(("dtype", "channels", "order", "kind"), FORMATS)
def test_formats_and_samplers(kernels, device, dtype, channels, order, kind):
    source = pixels(dtype, channels)
    for settings in SAMPLERS:
        results = []
        for where in (kernels.Device("cpu"), device):
            # Rows that the kernel does not write must stay, and the image starts in the middle of an array.
            out = where.array(np.stack([source, source]))
            images = (kernels.Image(each, order, kind) for each in (out[1], source))
            kernels.main.resample(*images, kernels.Sampler(*settings), global_size=(7, 4), device=where)
            results.append(out.get().astype(float))
        np.testing.assert_allclose(*results, atol=1 if settings[2] == "linear" else 0)


def test_each_type_of_image_has_its_axes(kernels, device):
    out, cube = np.zeros(5, np.uint32), np.arange(2 * 3 * 4, dtype=np.uint8).reshape(2, 3, 4)
    kernels.main.layers(out, cube, cube[0], cube, cube[1, 0], cube[1, 1], global_size=1, device=device)
    assert out.tolist() == [cube[1, 2, 3], cube[0, 1, 3], cube[1, 2, 3], cube[1, 0, 3], cube[1, 1, 2]]


def test_what_no_format_of_the_device_can_stand_in_for_is_refused(kernels, device):
    out, sampler = pixels("float32", 4), kernels.Sampler(addressing="clamp")
    with pytest.raises(ValueError, match=r"resample: the argument '__read_only image2d_t in' .* its border's alpha"):
        kernels.main.resample(out, pixels("float32", 3), sampler, global_size=(7, 4), device=device)
    packed = kernels.Image(pixels("uint16", 1), "RGB", "unorm_short_565")
    with pytest.raises(ValueError, match=r"has a format that .* lacks for image2d_t"):
        kernels.main.resample(out, packed, sampler, global_size=(7, 4), device=device)


def test_an_image_that_is_too_large_for_the_device_is_refused(kernels, device):
    out, wide = pixels("float32", 4), np.zeros((2, 1 << 17), np.float32)
    with pytest.raises(ValueError, match=r"image2d_t in' has \(2, 131072\) pixels, and .* allows at most \(\d+, \d+\)"):
        kernels.main.resample(out, wide, kernels.Sampler(), global_size=(7, 4), device=device)


def test_threads_that_write_to_one_image_lose_none_of_its_pixels(kernels, device, monkeypatch):
    memory, image, ones = device._driver.memory(), device.zeros((3, 2, 4)), device.array(np.ones((2, 2, 4), np.float32))
    enqueue, sampler = memory.enqueue, kernels.Sampler()

    def draw(row):
        kernels.main.resample(image, ones, sampler, global_size=(2, 1), global_offset=(0, row))

    def fill(row):
        time.sleep(0.005)
        image[row].fill(1)

    for row in (0, 1):
        draw(row)
    image.fill(0)
    monkeypatch.setattr(memory, "enqueue", lambda *command: (enqueue(*command), time.sleep(0.005)))
    with ThreadPoolExecutor() as pool:
        list(pool.map(operator.call, (draw, draw, fill), range(3)))
    assert image.get().min() == 1

"""The same host code gives SciPy's result on every kind of device."""

import shutil
import tomllib
from math import comb

import numpy as np
import pytest
from scipy import ndimage

from clcbuild.build import build_package, read_settings
from support.building import import_package
from support.opencl import PLATFORMS, opencl_device
from support.projects import CPU, ROOT
from support.stand_ins import Cuda, Hip

EXAMPLE = ROOT / "examples" / "blobs"


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    folder = shutil.copytree(EXAMPLE / "src" / "blobs", tmp_path_factory.mktemp("example") / "blobs")
    table = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["tool"]["clcbuild"]
    settings = read_settings(table | {"targets": [CPU, "nvptx:sm_80", "amdgcn:gfx1100", "opencl", "emulator:sm_80"]})
    build_package(settings, EXAMPLE, folder / "kernels")
    return import_package(folder)


def with_scipy(image, level, radius):
    blurred, weights = image.astype(float), [comb(2 * radius, step) / 4**radius for step in range(2 * radius + 1)]
    for axis in (0, 1):
        blurred = ndimage.correlate1d(blurred, weights, axis, mode="nearest")
    return ndimage.label(blurred > level)[0]


def assert_finds_what_scipy_does(blobs, device, shape=(67, 90), level=125, radius=1):
    """Noise cut near its mean has regions of every size, which wind and have holes."""
    image = np.random.default_rng(radius).integers(0, 256, shape, np.uint8)
    expected = with_scipy(image, level, radius)
    np.testing.assert_array_equal(blobs.find_blobs(image, level, radius, device), expected, strict=True)
    return expected.max()


def test_on_the_cpu(blobs):
    assert assert_finds_what_scipy_does(blobs, "cpu", (1000, 1201), radius=0) > 50_000
    for shape, level, radius in (((1, 50), 125, 6), ((50, 1), 125, 2), ((9, 9), 0, 6), ((9, 9), 255, 6)):
        assert_finds_what_scipy_does(blobs, "cpu", shape, level, radius)


def test_the_emulator_finds_no_fault_in_it(blobs):
    assert assert_finds_what_scipy_does(blobs, "emulator:sm_80") > 50


@pytest.mark.parametrize("driver", PLATFORMS)
def test_on_an_opencl_device(blobs, driver):
    assert assert_finds_what_scipy_does(blobs, opencl_device(blobs.kernels, driver), (300, 401)) > 500


@pytest.mark.parametrize("kind", [Cuda, Hip])
def test_on_a_gpu_with_one_upload_and_one_download(plug, blobs, kind):
    driver = kind()
    assert assert_finds_what_scipy_does(plug(driver, blobs), None) > 50
    transfers = {way: sum(count for name, count in driver.calls.items() if way in name) for way in ("HtoD", "DtoH")}
    assert (transfers, len(driver.launches)) == ({"HtoD": 1, "DtoH": 1}, 8)

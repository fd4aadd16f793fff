"""Real projects' kernel files build for every target, and give the right numbers."""

import importlib.util
import io
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from scipy import ndimage

from support.building import build_files, registry
from support.projects import PTX, run
from workloads.corpus import ALL_FILES, PEER_FAILS_ON_R600, PEER_FILES, corpus_folder


def build_real(folder, name, targets, **table):
    programs = {"main": {"sources": [str(corpus_folder() / name)]}}
    return build_files(folder, {}, registry(), sources=[], programs=programs, targets=targets, options=["-w"], **table)


def undefined_symbols(content):
    tables = [
        section for section in ELFFile(io.BytesIO(content)).iter_sections() if section.name in (".symtab", ".dynsym")
    ]
    assert tables
    return [
        each.name for table in tables for each in table.iter_symbols() if each.name and each["st_shndx"] == "SHN_UNDEF"
    ]


@pytest.mark.parametrize("name", ALL_FILES)
def test_the_file_builds_into_images_that_need_nothing_else(build, tmp_path, name):
    objects = [
        build.spec,
        "amdgcn:gfx1100",
        *["r600:cypress"] * (name in PEER_FILES and name not in PEER_FAILS_ON_R600),
    ]
    program = build_real(tmp_path, name, [PTX, *objects]).main
    assert len(program) > 0
    for content in {program[kernel].binary(spec) for kernel in program for spec in objects}:
        assert undefined_symbols(content) == []
    (ptxas,) = Path(*importlib.util.find_spec("nvidia").submodule_search_locations[:1]).glob("*/bin/ptxas")
    for module in tmp_path.rglob("*.ptx"):
        assert "error" not in run(ptxas, "-arch=sm_80", "-O0", module, "-o", tmp_path / "cubin")


RANDOM = np.random.default_rng(0)


def build_to_run(builder, name):
    return builder.package(f'#include "{corpus_folder() / name}"', options=["-w"])


def test_silxs_bitonic_sort_sorts(build_each):
    package = build_to_run(build_each, "silx/resources/opencl/bitonic.cl")
    for name in ("bsort_all", "bsort_book", "bsort_file"):
        values = RANDOM.random(1024, np.float32)
        expected = np.sort(values)
        package.main[name](values, package.Local(32 * 128), global_size=128, local_size=128)
        np.testing.assert_array_equal(values, expected)
    rows = RANDOM.random((9, 256), np.float32)
    expected = np.sort(rows, axis=1)
    package.main.bsort_horizontal(rows, package.Local(32 * 32), global_size=(9, 32), local_size=(1, 32))
    np.testing.assert_array_equal(rows, expected)


def test_silxs_convolutions_match_scipy(build_each):
    program = build_to_run(build_each, "silx/resources/opencl/convolution.cl").main
    volume, line, cube = (RANDOM.random(shape, np.float32) for shape in ((6, 17, 40), 5, (3, 3, 3)))
    out, sizes = np.empty_like(volume), volume.shape[::-1]
    for axis, letter in enumerate("ZYX"):
        program[f"convol_1D_{letter}"](volume, out, line, 5, *sizes, global_size=sizes)
        np.testing.assert_allclose(out, ndimage.convolve1d(volume, line, axis, mode="nearest"), rtol=1e-5)
    program.convol_3D_XYZ(volume, out, cube, *cube.shape[::-1], *sizes, global_size=sizes)
    np.testing.assert_allclose(out, ndimage.convolve(volume, cube, mode="nearest"), rtol=1e-5)


def test_pyfais_scans_match_numpy(build_each, monkeypatch):
    package = build_to_run(build_each, "pyFAI/resources/openCL/collective/scan.cl")
    values = RANDOM.integers(0, 100, 512).astype(np.float32)
    out, shared = np.zeros_like(values), package.Local(2 * 4 * 64)
    package.main.test_cumsum(values, out, shared, global_size=512, local_size=64)
    np.testing.assert_array_equal(out.reshape(-1, 64), values.reshape(-1, 64).cumsum(axis=1))
    package.main.test_blelloch_scan(values, out, shared, global_size=256, local_size=64)
    np.testing.assert_array_equal(out.reshape(-1, 128), values.reshape(-1, 128).cumsum(axis=1))
    # This kernel lacks a barrier at the end of its loop, so it is right only for a group of one wave.
    arguments, sizes = (values, out, values.size, shared), {"global_size": 32, "local_size": 32}
    if build_each.emulated:
        with pytest.raises(package.KernelError, match="data race"):
            package.main.test_blelloch_multi(*arguments, **sizes)
        monkeypatch.setenv("CLCBUILD_EMULATOR_WITHOUT_CHECKS", "races")
    package.main.test_blelloch_multi(*arguments, **sizes)
    np.testing.assert_array_equal(out, values.cumsum())

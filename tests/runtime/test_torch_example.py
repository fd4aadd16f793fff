"""examples/torch_op, whose references are the frameworks' own operations in wider types."""

import contextlib
import importlib
import runpy
import shutil
import sys

import numpy as np
import pytest

from clcbuild.cli.main import main
from support import projects, sampling
from workloads.building import run_by_default_on

torch = pytest.importorskip("torch")

EXAMPLE = projects.ROOT / "examples" / "torch_op"
ELEMENTS = {"bfloat16": "bfloat16", "float32": "float", "float16": "half"}
GPUS = [("sm_90", "gfx942"), ("sm_60", "gfx11-generic"), ("sm_80", "gfx950"), ("sm_89", "gfx12-generic")]


@contextlib.contextmanager
def built(folder, targets, dtypes=tuple(ELEMENTS)):
    """A copy of the example that can be imported, with the variants for these dtypes."""
    settings = shutil.copytree(EXAMPLE, folder / "project") / "pyproject.toml"
    unwanted = [{"ELEMENT": name} for dtype, name in ELEMENTS.items() if dtype not in dtypes]
    settings.write_text(f"{settings.read_text()}exclude-variants = {str(unwanted).replace(':', ' =')}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLCBUILD_TARGETS", ",".join(targets))
        assert main(["build", str(settings.parent)]) == 0
        patch.syspath_prepend(settings.parent)
        try:
            yield importlib.import_module("torch_op.__main__")
        finally:
            sys.modules["torch_op.torch"]._LIBRARY._destroy()  # The next copy defines the same operators.
            for name in [name for name in sys.modules if name.partition(".")[0] == "torch_op"]:
                del sys.modules[name]


@pytest.fixture(scope="class")
def example(tmp_path_factory):
    with built(tmp_path_factory.mktemp("example"), ["cpu:avx2" if "x86" in projects.CPU else "cpu"]) as checks:
        yield checks


class TestOnTheCpu:
    @pytest.mark.filterwarnings("ignore:.*found in sys.modules")
    def test_it_matches_pytorch_in_each_dtype(self, example, capsys):
        runpy.run_module("torch_op", run_name="__main__")
        assert capsys.readouterr().out.count("match PyTorch's") == len(ELEMENTS)

    def test_it_passes_opcheck(self, example):
        for operator, _, *inputs in example.cases(torch.bfloat16):
            assert set(torch.library.opcheck(operator, inputs).values()) == {"SUCCESS"}

    @pytest.mark.parametrize("shape", [(5,), (0, 7), (2, 0), (1, 1), (70, 3000)])
    def test_it_takes_any_shape_and_strides(self, example, shape):
        x = torch.randn(shape[::-1]).permute(*range(len(shape))[::-1])
        weight = torch.randn(2 * shape[-1])[::2]
        torch.testing.assert_close(example.softmax(x), x.softmax(-1))
        torch.testing.assert_close(example.rms_norm(x, weight), x * (x.square().mean(-1, True) + 1e-6).rsqrt() * weight)

    def test_it_refuses_arguments_that_do_not_fit(self, example):
        with pytest.raises(ValueError, match="rows of 8 need as many weights"):
            example.rms_norm(torch.ones(2, 8), torch.ones(7))
        with pytest.raises(ValueError, match="need 16 bytes and a scale"):
            example.matvec_4bit(torch.ones(2, 16, dtype=torch.uint8), torch.ones(2, 1), torch.ones(64))
        with pytest.raises(TypeError, match="no variant takes"):
            example.rms_norm(torch.ones(2, 8), torch.ones(8, dtype=torch.bfloat16))

    @pytest.mark.parametrize("dtype", sampling.sample(ELEMENTS, 1, "jax"))
    def test_it_matches_jax_under_jit(self, example, dtype):
        jax = pytest.importorskip("jax")
        ours, rng = importlib.import_module("torch_op.jax"), np.random.default_rng(0)
        shapes = (2, 20, 96), (96,), (2, 20, 96), (5, 3)
        x, weight, grad, scales = (jax.numpy.asarray(rng.normal(size=shape), dtype) for shape in shapes)
        digits = rng.integers(256, size=(5, 48), dtype=np.uint8)
        weights = np.stack([digits & 15, digits >> 4], -1).reshape(5, 96) - np.float32(8)

        def everything(rms_norm, softmax, product, x, weight, grad, scales):
            (normed, back), (soft, soft_back) = jax.vjp(rms_norm, x, weight), jax.vjp(softmax, x)
            return normed, *back(grad), soft, *soft_back(grad), product(scales, x)

        def plain_norm(x, weight):
            return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weight

        operations = ours.rms_norm, ours.softmax, lambda scales, x: ours.matvec_4bit(digits, scales, x)
        plain = plain_norm, jax.nn.softmax, lambda scales, x: x @ (weights * scales.repeat(32, 1)).T
        run, inputs = jax.jit(everything, static_argnums=(0, 1, 2)), (x, weight, grad, scales)
        expected = run(*plain, *(each.astype("float32") for each in inputs))
        for got, wanted in zip(run(*operations, *inputs), expected, strict=True):
            assert got.dtype == dtype
            limit = 4 * float(jax.numpy.finfo(dtype).eps) * np.abs(wanted).max()
            np.testing.assert_allclose(np.asarray(got, np.float32), wanted, rtol=0, atol=limit)


@pytest.mark.parametrize("dtype", ELEMENTS if sampling.CHOSEN == "all" else [list(ELEMENTS)[sampling.SEED % 3]])
@pytest.mark.parametrize("archs", GPUS if sampling.CHOSEN == "all" else [GPUS[sampling.SEED % len(GPUS)]], ids="-".join)
def test_it_matches_pytorch_on_emulated_gpus_of_both_vendors(tmp_path, archs, dtype):
    devices = [f"emulator:{arch}" for arch in archs]
    with built(tmp_path, devices, [dtype]) as example:
        for device in devices:
            run_by_default_on(sys.modules["torch_op.kernels"], device)
            for case in example.cases(getattr(torch, dtype)):
                example.check(*case)

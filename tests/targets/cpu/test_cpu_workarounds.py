"""Kernels that LLVM's back end for AArch64 gets right only with a workaround."""

import numpy as np
import pytest

from clcbuild.errors import BuildError
from support.building import Builder
from support.numbers import ENABLE_HALF

DTYPES = {"half": np.float16, "float": np.float32, "double": np.float64}
UNOPTIMISED = ["-cl-opt-disable"]
at_each_level = pytest.mark.parametrize("options", [[], UNOPTIMISED], ids=["optimised", "unoptimised"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Gives the value of each expression for these `a`, `b` and `c`."""
    build = Builder("cpu:linux-aarch64", tmp_path_factory)

    def run_all(kind, expressions, *operands, options=(), without=()):
        # Each has operands of its own, since LLVM treats a value with several uses differently.
        bodies = (
            f"{{ T a = in[{3 * n}], b = in[{3 * n + 1}], c = in[{3 * n + 2}]; out[{n}] = {text}; }}"
            for n, text in enumerate(expressions)
        )
        source = f"{ENABLE_HALF}kernel void k(global T *out, global const T *in) {{ {''.join(bodies)} }}"
        defines = {"T": kind, "T2": f"{kind}2", "T3": f"{kind}3"}
        out, given = np.ones(len(expressions), DTYPES[kind]), np.array(operands * len(expressions), DTYPES[kind])
        settings = {"cpu": {"without-workarounds": list(without)}}
        build(source, defines=defines, options=list(options), target=settings).k(out, given, global_size=1)
        return out

    return run_all


@at_each_level
@pytest.mark.parametrize("kind", DTYPES)
def test_a_fused_sum_that_cancels_is_negated_to_minus_zero(run, kind, options):
    expressions = [
        "-fma(a, b, c)",
        "-(a * b + c)",
        "-mad(a, b, c)",
        "fma(a, b, c) * (T)-1",
        "(T)-0.0f - fma(a, b, c)",
        "-fma((T2)(a, b), (T2)(b, a), (T2)(c)).y",
        "(-fma((T3)(a, b, a), (T3)(b, a, b), (T3)(c))).z",
    ]
    assert list(map(str, run(kind, expressions, 2, 3, -6, options=options))) == ["-0.0"] * len(expressions)


def test_without_its_workaround_that_zero_is_positive(run):
    assert str(run("float", ["-fma(a, b, c)"], 2, 3, -6, without=["negated-fma"])[0]) == "0.0"


@pytest.mark.parametrize(
    ("options", "without", "expected"),
    [([], [], 2050), (UNOPTIMISED, [], 2050), (UNOPTIMISED, ["unoptimised-fma"], 2048)],
)
def test_fma_of_halves_rounds_once_only_with_its_workaround(run, options, without, expected):
    # The product, 2049, lies between two halves, and a float has no room for what tips it.
    assert run("half", ["fma(a, b, c)"], 3, 683, 2.0**-24, options=options, without=without).tolist() == [expected]


@at_each_level
def test_two_bytes_become_a_half_and_back(run, options):
    expressions = [
        "as_half((uchar2)((uchar)a, (uchar)b)) * c",
        "as_half(as_short((uchar2)((uchar)a, (uchar)b) + (uchar2)(0, 4))) * c",
        "as_half(as_uchar2(c).yx + (uchar2)((uchar)a, (uchar)b) - (uchar2)(0x42, 0))",
    ]
    assert run("half", expressions, 0, 0x3C, 3, options=options).tolist() == [3, 6, 1]


def test_without_its_workaround_that_stops_llvm(run):
    with pytest.raises(BuildError, match=r"LLVM stopped:\n.*LowerBITCAST"):
        run("half", ["as_half((uchar2)((uchar)a, (uchar)b)) * c"], 0, 0x3C, 3, without=["half-from-bytes"])

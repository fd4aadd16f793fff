import ml_dtypes
import numpy as np
import pytest

from clcbuild.runtime.small_floats import bits_of
from support import projects

DTYPES = {"bfloat16": "bfloat16", "float8_e4m3": "float8_e4m3fn", "float8_e5m2": "float8_e5m2"}
SOURCE = "".join(
    f"""kernel void add_{name}(global float *out, global const {name} *x, {name} a, {name}x3 v) {{
      out[get_global_id(0)] = convert_float(x[get_global_id(0)]) + convert_float(a) + convert_float3(v).z;
    }}"""
    for name in DTYPES
)
SOURCE += """
typedef struct { bfloat16 scale; float8_e4m3x2 pair; } Block;
typedef struct { ushort bits; } Own;
kernel void blocks(global float *out, global const Block *x) { *out = x->scale * convert_float2(x->pair).y; }
kernel void own(global Own *x) { x->bits = 0x4040; }
kernel void clangs(global __bf16 *x) { x[0] = x[0] * x[1]; }
"""
VALUES = [0.5, -3, 20]


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE)


def arrays_of(library, dtype):
    """An array of the values, and a scalar of 1.5."""
    if library == "torch":
        torch = pytest.importorskip("torch")
        return (torch.tensor(each).to(getattr(torch, dtype)) for each in (VALUES, 1.5))
    numpy = pytest.importorskip(library)
    return (numpy.array(each, getattr(ml_dtypes, dtype))[()] for each in (VALUES, 1.5))


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
@pytest.mark.parametrize("name", DTYPES)
def test_each_librarys_arrays_and_scalars_are_taken_and_checked(program, library, name):
    x, a = arrays_of(library, DTYPES[name])
    program[f"add_{name}"](out := np.zeros(3, np.float32), x, a, (0, 0, 4), global_size=3)
    assert out.tolist() == [each + 1.5 + 4 for each in VALUES]
    for other in DTYPES.keys() - {name}:
        with pytest.raises(TypeError, match=f"must hold {other}, not {name}"):
            program[f"add_{other}"](out, x, a, (0, 0, 4), global_size=3)


@pytest.mark.parametrize(
    ("name", "dtype", "message"),
    [
        ("bfloat16", np.float16, "not half"),
        ("bfloat16", np.uint16, "not ushort"),
        ("float8_e4m3", ml_dtypes.float8_e4m3, "that has infinities; ours is the dtype float8_e4m3fn"),
        ("float8_e4m3", ml_dtypes.float8_e4m3fnuz, "not float8_e4m3fnuz"),
    ],
)
def test_another_format_of_the_same_size_is_refused(program, name, dtype, message):
    with pytest.raises(TypeError, match=message):
        program[f"add_{name}"](np.zeros(1, np.float32), np.zeros(1, dtype), 0, (0, 0, 0), global_size=1)


def test_numbers_reach_a_kernel_on_each_target(build):
    source = """kernel void k(global float *out, float8_e5m2 a, float8_e4m3x3 b, char c, float8_e4m3x16 d) {
      *out = convert_float(a) + convert_float3(b).z + c + convert_float16(d).sf;
    }"""
    program = build(source, targets=[projects.CPU, "emulator:sm_90", "emulator:gfx942"])
    for device in ("cpu", "emulator:sm_90", "emulator:gfx942"):
        program.k(out := np.zeros(1, np.float32), -0.5, (0, 0, 20), 3, range(16), global_size=1, device=device)
        assert out[0] == -0.5 + 20 + 3 + 15


def test_clangs_own_name_for_bfloat16_is_checked_too(program):
    program.clangs(x := np.array([3, 0.5], ml_dtypes.bfloat16), global_size=1)
    assert x.tolist() == [1.5, 0.5]
    with pytest.raises(TypeError, match="must hold bfloat16, not half"):
        program.clangs(x.astype(np.float16), global_size=1)
    with pytest.raises(ValueError, match="must be C-contiguous"):
        program.clangs(x[::-1], global_size=1)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="must be writable"):
        program.clangs(x, global_size=1)


def test_structs_hold_them_and_a_programs_own_struct_still_takes_them(program):
    blocks = np.array([(3, (1, -2))], program.blocks.dtype("x"))
    assert blocks.dtype["scale"] == ml_dtypes.bfloat16
    program.blocks(out := np.zeros(1, np.float32), blocks, global_size=1)
    program.own(x := np.zeros(1, ml_dtypes.bfloat16), global_size=1)
    assert (out.tolist(), x.tolist()) == ([-6], [3])
    with pytest.raises(TypeError, match="must hold records of"):
        program.blocks(out, blocks.view([("scale", "f2"), ("pair", "u1", 2)]), global_size=1)


@pytest.mark.parametrize(
    ("number", "error"), [(465, ValueError), (np.inf, ValueError), (1j, TypeError), ("1", TypeError)]
)
def test_a_number_that_the_type_cannot_hold_is_refused(program, number, error):
    with pytest.raises(error, match=r"float8_e4m3 a' (is too large|must be a)"):
        program.add_float8_e4m3(np.zeros(1, np.float32), None, number, (0, 0, 0), global_size=1)


@pytest.mark.parametrize("name", DTYPES)
def test_numbers_are_rounded_as_ml_dtypes_rounds_them(name):
    dtype = np.dtype(getattr(ml_dtypes, DTYPES[name]))
    patterns = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}")
    with np.errstate(all="ignore"):
        exact = patterns.view(dtype).astype(np.float64)
        ties = (exact[1:] + exact[:-1]) / 2
        numbers = np.concatenate([exact[~np.isnan(exact)], ties[np.isfinite(ties)]])
        assert np.isnan(np.array(bits_of(name, np.nan), patterns.dtype).view(dtype))
    assert [bits_of(name, each) for each in numbers.tolist()] == numbers.astype(dtype).view(patterns.dtype).tolist()

import itertools
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from clcbuild.runtime.images import Image, Sampler
from support import image_model as model

#: Each type with its coordinates among x, y, z and w, and the number of its array's axes.
TYPES = {
    "image1d_t": ("x", 1),
    "image1d_array_t": ("xy", 2),
    "image2d_t": ("xy", 2),
    "image2d_array_t": ("xyzw", 3),
    "image3d_t": ("xyzw", 3),
}
SAMPLERS = [
    Sampler(normalized, addressing, filter)
    for addressing in ("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat")
    for normalized in ((True,) if "repeat" in addressing else (False, True))
    for filter in ("nearest", "linear")
]
RESULTS = {"f": np.float32, "i": np.int32, "ui": np.uint32}

SOURCE = r"""
#define I get_global_id(0)
#define SAMPLE(T, AT)                                                                                            \
  kernel void sample_##T(global float4 *out, read_only T image, sampler_t sampler, global const float4 *at) {    \
    out[I] = read_imagef(image, sampler, at[I].AT);                                                              \
  }                                                                                                              \
  kernel void pick_##T(global uint4 *out, read_only T image, sampler_t sampler, global const float4 *at) {       \
    out[2 * I] = read_imageui(image, sampler, at[I].AT);                                                         \
    out[2 * I + 1] = read_imageui(image, sampler, ((int4)(at[I].x, at[I].y, at[I].z, 0)).AT);                    \
  }
#define COPY(T, AT)                                                                                              \
  kernel void copy_##T(write_only T to, read_write T both, read_only T from, global const int4 *at) {            \
    write_imagef(to, at[I].AT, read_imagef(from, at[I].AT));                                                     \
    write_imagef(both, at[I].AT, -read_imagef(both, at[I].AT));                                                  \
  }
#define CONVERT(SUFFIX, V)                                                                                       \
  kernel void read_##SUFFIX(global V *out, read_only image1d_buffer_t image) {                                   \
    out[I] = read_image##SUFFIX(image, (int)I);                                                                  \
  }                                                                                                              \
  kernel void write_##SUFFIX(write_only image1d_buffer_t image, global const V *in) {                            \
    write_image##SUFFIX(image, (int)I, in[I]);                                                                   \
  }
CONVERT(f, float4) CONVERT(i, int4) CONVERT(ui, uint4)
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
CONVERT(h, half4)
#endif
COPY(image1d_buffer_t, x) COPY(image2d_depth_t, xy) COPY(image2d_array_depth_t, xyzw)

constant sampler_t outer = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;
float through(read_only image2d_depth_t image, sampler_t sampler, float2 at) { return read_imagef(image, sampler, at); }
kernel void constant_samplers(global float2 *out, read_only image2d_depth_t image, global const float4 *at) {
  const sampler_t inner = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  out[I] = (float2)(through(image, outer, at[I].xy), through(image, inner, at[I].xy));
}

kernel void sizes(global int4 *out, read_only image1d_array_t rows, write_only image2d_array_t planes,
                  read_write image3d_t volume) {
  out[0] = (int4)(get_image_width(rows), (int)get_image_array_size(rows), get_image_dim(planes));
  out[1] = (int4)(get_image_width(planes), get_image_height(planes), get_image_array_size(planes), 0);
  out[2] = (int4)(get_image_width(volume), get_image_height(volume), get_image_depth(volume), 0);
  out[3] = get_image_dim(volume);
}
"""
SOURCE += "".join(f"SAMPLE({name}, {at}) COPY({name}, {at})\n" for name, (at, _) in TYPES.items())
KINDS = [*model.DTYPES, *model.PACKED]
SOURCE += f"""
constant int orders[] = {{{", ".join(f"CLK_{order}" for order in model.ORDERS)}}};
constant int kinds[] = {{{", ".join(f"CLK_{kind.upper()}" for kind in KINDS)}}};
kernel void has_format(global int *out, read_only image1d_t image, int order, int kind) {{
  *out = get_image_channel_order(image) == orders[order] && get_image_channel_data_type(image) == kinds[kind];
}}
"""


@pytest.fixture(scope="module")
def program(build_each):
    return build_each(SOURCE, std="CL3.0")


@pytest.fixture
def random(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


def launch(kernel, dtype, shape, *arguments):
    out = np.zeros(shape, dtype)
    kernel(out, *arguments, global_size=shape[0])
    return out


def random_points(random, sizes, sampler, layered=False, count=96):
    """Around the image. Half of them are on the edges and centres of pixels."""
    points = random.uniform(-1.5, 2.5, (count, 4))
    scale = np.array([*sizes[::-1], 1, 1, 1][:4])
    points[::2] = np.rint(points[::2] * scale * 2) / (scale * 2)
    in_pixels = [not sampler.normalized or (layered and axis == len(sizes) - 1) for axis in range(4)]
    return np.where(in_pixels, points * scale, points).astype(np.float32)


def fenced(pixels, value):
    """A copy in the middle of a larger array, and that array."""
    room = np.full(pixels.size + 512, value, pixels.dtype)
    room[256:-256] = pixels.ravel()
    return room[256:-256].reshape(pixels.shape), room


def test_every_format_is_read(program, random):
    for order, kind in model.FORMATS:
        pixels, suffix = model.random_pixels(random, [40], order, kind), model.suffix(kind)
        found = launch(program[f"read_{suffix}"], RESULTS[suffix], (40, 4), Image(pixels, order, kind))
        expected = model.decode(pixels, order, kind)
        exact = np.isin(expected, [-1, 0, 1]) | ("norm" not in kind)
        assert_array_equal(found[exact], expected[exact], f"{order} {kind}")
        assert_allclose(found, expected, rtol=2e-6 if order.startswith("s") else 2e-7, err_msg=f"{order} {kind}")


def test_every_format_is_written(program, random):
    for order, kind in model.FORMATS:
        suffix = model.suffix(kind)
        if suffix == "f":
            colours = random.uniform(-1.2, 1.2, (40, 4)).astype(np.float32)
            colours[:8] = random.choice([np.nan, np.inf, -np.inf, 0.5, 1, -1, 1e5, 1e-3], (8, 4))
        else:
            colours = (random.integers(-(2**31), 2**31, (40, 4)) >> random.integers(0, 32, (40, 4))).astype(
                RESULTS[suffix]
            )
        expected = model.encode(colours, order, kind)
        pixels = np.zeros_like(expected)
        program[f"write_{suffix}"](Image(pixels, order, kind), colours, global_size=40)
        assert_array_equal(pixels, expected, f"{order} {kind}")


def test_every_format_is_reported(program, random):
    for order, kind in model.FORMATS:
        image = Image(model.random_pixels(random, [1], order, kind), order, kind)
        assert launch(program.has_format, np.int32, (1,), image, list(model.ORDERS).index(order), KINDS.index(kind))[0]


@pytest.mark.parametrize("kind", ["unorm_int8", "snorm_int8", "unorm_int16", "snorm_int16"])
def test_normalised_values_are_within_one_and_a_half_ulp_and_survive_a_round_trip(program, kind):
    limits = np.iinfo(model.DTYPES[kind])
    pixels = np.arange(limits.min, limits.max + 1).astype(limits.dtype).reshape(-1, 4)
    found = launch(program.read_f, np.float32, pixels.shape, Image(pixels, "RGBA", kind))
    expected = model.decode(pixels, "RGBA", kind)
    assert (np.abs(found - expected) <= 1.5 * np.spacing(np.abs(expected).astype(np.float32))).all()
    again = np.zeros_like(pixels)
    program.write_f(Image(again, "RGBA", kind), found, global_size=len(found))
    assert_array_equal(again, pixels.clip(-limits.max if limits.min else 0))


def test_every_srgb_code_survives_a_round_trip(program):
    pixels = np.arange(256, dtype=np.uint8).repeat(4).reshape(-1, 4)
    again = np.zeros_like(pixels)
    program.write_f(
        Image(again, "sRGBA"), launch(program.read_f, np.float32, (256, 4), Image(pixels, "sRGBA")), global_size=256
    )
    assert_array_equal(again, pixels)


def test_halves_are_read_and_written(build_each, program, random):
    if "cl_khr_fp16" not in build_each.features:
        pytest.skip("the arch has no halves")
    pixels = model.random_pixels(random, [40], "BGRA", "unorm_int8")
    colours = launch(program.read_h, np.float16, (40, 4), Image(pixels, "BGRA", "unorm_int8"))
    assert_array_equal(colours, model.decode(pixels, "BGRA", "unorm_int8").astype(np.float16))
    halves = np.zeros_like(colours)
    program.write_h(halves, colours, global_size=40)
    assert_array_equal(halves, colours)


@pytest.mark.parametrize("name", TYPES)
def test_sampling_follows_the_specification(program, random, name):
    formats = [form for form in model.FORMATS if model.suffix(form[1]) == "f"]
    for sampler in SAMPLERS:
        for order, kind in [("R", "float"), ("RGBA", "float"), ("RGBA", "unorm_int8"), random.choice(formats).tolist()]:
            sizes = random.integers(1, 7, TYPES[name][1])
            pixels = model.random_pixels(random, sizes, order, kind)
            points = random_points(random, sizes, sampler, "array" in name)
            found = launch(
                program[f"sample_{name}"], np.float32, points.shape, Image(pixels, order, kind), sampler, points
            )
            expected = model.sample(model.decode(pixels, order, kind), order, sampler, points, "array" in name)
            assert_allclose(found, expected, atol=1e-5, err_msg=f"{order} {kind} {sampler}")


@pytest.mark.parametrize("name", TYPES)
def test_integer_images_are_sampled_at_float_and_integer_coordinates(program, random, name):
    formats = [("R", "unsigned_int16"), ("RGBA", "unsigned_int8"), ("Rx", "unsigned_int32")]
    for sampler, (order, kind) in itertools.product(SAMPLERS[::2], formats):
        sizes = random.integers(1, 7, TYPES[name][1])
        pixels = model.random_pixels(random, sizes, order, kind)
        colours, points = model.decode(pixels, order, kind), random_points(random, sizes, sampler, "array" in name)
        found = launch(program[f"pick_{name}"], np.uint32, (len(points), 2, 4), Image(pixels, order), sampler, points)
        assert_array_equal(found[:, 0], model.sample(colours, order, sampler, points, "array" in name))
        if not sampler.normalized:
            assert_array_equal(found[:, 1], model.sample(colours, order, sampler, np.trunc(points), "array" in name))


def test_constant_samplers_work_in_both_scopes_and_through_helpers(program, random):
    pixels, points = model.random_pixels(random, [3, 4], "R", "float"), random_points(random, [3, 4], Sampler())
    found = launch(program.constant_samplers, np.float32, (len(points), 2), pixels, points)
    for column, sampler in enumerate([Sampler(True, "mirrored_repeat", "linear"), Sampler(False, "clamp")]):
        expected = model.sample(model.decode(pixels, "R", "float"), "R", sampler, points)
        assert_allclose(found[:, column], expected[:, 0], atol=1e-5)


@pytest.mark.parametrize("name", TYPES)
def test_no_coordinate_reads_outside_the_array(program, random, name):
    wild = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -(2.0**31), 2.0**32, -1e-30, 1, 0.99999994, 3]
    points = random.choice(wild, (128, 4)).astype(np.float32)
    for sampler, channels in itertools.product(SAMPLERS, (1, 2)):
        pixels, _ = fenced(np.ones((*[3] * TYPES[name][1], channels), np.float32), np.nan)
        found = launch(program[f"sample_{name}"], np.float32, points.shape, pixels, sampler, points)
        assert_allclose(
            found[:, 0], found[:, 0].clip(0, 1) if sampler.addressing == "clamp" else 1, 1e-6, equal_nan=False
        )


@pytest.mark.parametrize(
    ("name", "axes"),
    [
        *((name, axes) for name, (_, axes) in TYPES.items()),
        ("image1d_buffer_t", 1),
        ("image2d_depth_t", 2),
        ("image2d_array_depth_t", 3),
    ],
)
def test_pixels_are_written_in_place_and_writes_outside_are_dropped(program, random, name, axes, monkeypatch):
    # A read outside the image takes the nearest pixel, which another work-item writes.
    monkeypatch.setenv("CLCBUILD_EMULATOR_WITHOUT_CHECKS", "images,races")
    sizes = [3, 4, 5][-axes:]
    ranges = [[-(2**31), -1, *range(size + 2), 2**31 - 1] for size in sizes[::-1]]
    points = np.pad(np.array(list(itertools.product(*ranges)), np.int32), [(0, 0), (0, 4 - axes)])
    for channels in (1,) if "depth" in name else (1, 2, 4):
        pixels = random.random((*sizes, channels), np.float32)
        (to, around_to), (both, around_both) = fenced(np.zeros_like(pixels), 7), fenced(pixels, 7)
        program[f"copy_{name}"](to, both, pixels, points, global_size=len(points))
        assert_array_equal(around_to, fenced(pixels, 7)[1])
        assert_array_equal(around_both, fenced(-pixels, 7)[1])


def test_queries_give_the_arrays_sizes(program):
    images = [np.zeros(shape, np.float32) for shape in [(2, 3), (4, 5, 6, 2), (7, 8, 9)]]
    out = np.zeros((4, 4), np.int32)
    program.sizes(out, *images, global_size=1)
    assert out.tolist() == [[3, 2, 6, 5], [6, 5, 4, 0], [9, 8, 7, 0], [9, 8, 7, 0]]


def test_an_array_that_starts_inside_a_vector_works(program, random):
    pixels = random.random(41, np.float32)[1:].reshape(10, 4)
    assert_array_equal(launch(program.read_f, np.float32, (10, 4), pixels), pixels)


def test_a_bare_integer_array_serves_both_raw_and_normalised_reads(program, random):
    pixels = random.integers(0, 65536, (8, 4), np.uint16)
    assert_array_equal(launch(program.read_ui, np.uint32, (8, 4), pixels), pixels)
    assert_allclose(launch(program.read_f, np.float32, (8, 4), pixels), pixels / 65535, rtol=2e-7)

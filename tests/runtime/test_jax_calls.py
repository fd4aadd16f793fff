"""`kernel.jax`."""

import importlib
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.building import build_files
from support.projects import CPU
from support.sampling import sample
from support.stand_ins import Cuda, Hip
from support.stand_ins.arrays import DLPackArray

jax = pytest.importorskip("jax")
jnp = jax.numpy

FILES = {
    "ops.cl": """
        kernel void axpy(global T *y, global T *x, T a) { y[get_global_id(0)] += a * x[get_global_id(0)]; }
        kernel void times(global T *out, global const T *a, global const T *b) {
          size_t i = get_global_id(0);
          out[i] = a[i] * b[i];
        }
    """,
    "kinds.cl": """
        kernel void split(global int *low, global const int *x, global int *high, int2 shifts, local int *room,
                          global int *unused) {
          size_t i = get_global_id(0);
          room[get_local_id(0)] = x[i];
          low[i] = room[get_local_id(0)] << shifts.x, high[i] += x[i] >> shifts.y;
          if (unused) *unused = 0;
        }
        kernel void turn(write_only image2d_t out, read_only image2d_t in) {
          int2 at = (int2)(get_global_id(0), get_global_id(1));
          write_imagef(out, at.yx, read_imagef(in, at));
        }
        kernel void reads(global const int *x) {}
    """,
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    programs = {"ops": {"variants": {"T": ["float", "int"]}, "targets": [CPU, "nvptx:sm_80", "amdgcn:gfx1100"]}}
    return build_files(tmp_path_factory.mktemp("jax"), FILES, targets=[CPU], programs=programs)


def like(x):
    return jax.ShapeDtypeStruct(x.shape, x.dtype)


@pytest.mark.parametrize("dtype", sample([np.float32, np.int32], 1, "jax"))
def test_it_is_pure_and_takes_traced_numbers(kernels, dtype):
    def axpy(y, x, a):
        return kernels.ops.axpy.jax(y, x, a=a, global_size=y.size), y

    y, x = jnp.ones(4, dtype), np.arange(4, dtype=dtype)
    for function in (axpy, jax.jit(axpy)):
        for a in (2, 3):
            new, old = function(y, x, a)
            assert_array_equal(new, 1 + a * x)
            assert old.tolist() == y.tolist() == [1] * 4


def test_several_results_come_in_the_order_of_the_parameters(kernels):
    @jax.jit
    def split(x, shift):
        return kernels.kinds.split.jax(like(x), x, x, (1, shift), kernels.Local(8), None, global_size=2)

    low, high = split(jnp.array([8, 32]), 2)
    assert (low.tolist(), high.tolist()) == ([16, 64], [10, 40])


def test_images_are_arrays_too(kernels):
    pixels = jnp.array([[0, 51, 255]], np.uint8)
    image = kernels.Image(pixels, "R", "unorm_int8")
    turned = kernels.kinds.turn.jax(jax.ShapeDtypeStruct((3, 1), np.float32), image, global_size=(3, 1))
    assert_allclose(turned, [[0], [0.2], [1]], rtol=1e-6)


def test_it_has_a_gradient_inside_custom_vjp_and_a_rule_for_vmap(kernels):
    @jax.custom_vjp
    def times(a, b):
        return kernels.ops.times.jax(like(a), a, b, global_size=a.size)

    times.defvjp(lambda a, b: (times(a, b), (a, b)), lambda saved, grad: (times(grad, saved[1]), times(grad, saved[0])))
    a, b = jnp.arange(6.0).reshape(2, 3), jnp.array([2.0, 3, 4])
    gradient = jax.grad(lambda a, b: times(a, b).sum(), (0, 1))
    for_a, for_b = jax.jit(jax.vmap(gradient, (0, None)))(a, b)
    assert_array_equal(for_a, [b, b])
    assert_array_equal(for_b, a)
    axpy = jax.vmap(lambda x, factor: kernels.ops.axpy.jax(b, x, factor, global_size=3), (1, 0))
    assert_array_equal(axpy(a.T, b[:2]), b + b[:2, None] * a)


def test_denormal_numbers_survive_on_xlas_threads(kernels):
    tiny, half = np.float32([2e-38, 1e-40]), np.float32([0.5, 0.5])
    product = kernels.ops.times.jax(like(tiny), tiny, half, global_size=2)
    assert np.asarray(product).tobytes() == (tiny * half).tobytes()


def test_bad_calls_raise_as_they_are_traced(kernels):
    x = jnp.ones(4)
    times, gaps = kernels.ops.variant(T=x.dtype).times.jax, kernels.Strided(np.ones(8, np.float32)[::2])
    for call, error, problem in [
        (lambda: times(x, x, x.astype(int), global_size=4), TypeError, r"\*b' must hold float, not int"),
        (lambda: times(x, like(x), x, global_size=4), TypeError, r"\*a' must be an array, since the kernel only reads"),
        (lambda: times(x, x, [1.0], global_size=4), TypeError, "must be an array of JAX or NumPy"),
        (lambda: times(x, x, np.ones(4), global_size=4), TypeError, "which JAX would narrow"),
        (lambda: times(x, x, gaps, global_size=4), ValueError, "would lose its strides"),
        (lambda: times(x, x, x, global_size=4, stream=0), TypeError, "no parameter 'stream'; .* XLA's stream"),
        (lambda: times(x, x, global_size=4), TypeError, "takes 3 arguments, not 2"),
        (lambda: times(x, x, x, global_size=4, local_size=3), ValueError, "does not divide"),
        (lambda: times(x, x, x, global_size=x.astype(int).sum()), TypeError, "global_size must be an integer"),
        (lambda: kernels.ops.times(x, x, x, global_size=4), ValueError, "writable; for JAX's arrays, call .* jax"),
        (lambda: kernels.ops.times(x + 1, x, x, global_size=4), TypeError, "is being traced by JAX; call"),
        (lambda: kernels.kinds.reads.jax(x.astype(int), global_size=4), TypeError, "writes no array"),
    ]:
        with pytest.raises(error, match=problem):
            jax.eval_shape(call)


@pytest.mark.parametrize("vendor", sample([Cuda, Hip], 1, "xla"))
def test_on_a_gpu_it_follows_xlas_stream_and_does_not_wait(kernels, plug, monkeypatch, vendor):
    """XLA's part is played here: it calls back with buffers that its stream has yet to fill."""
    driver, callbacks = vendor(), []
    kernels = plug(driver, kernels)
    calls = importlib.import_module(f"{kernels.__name__}._runtime.jax_calls")
    monkeypatch.setattr(calls, "_function", lambda launch, slots: callbacks.append(launch) or (lambda y, *_: [y]))
    ones = jnp.ones(4)
    jax.eval_shape(lambda a: [kernels.ops.axpy.jax(ones, ones, each, global_size=4) for each in (2.0, a)], 0.0)

    class Buffer(DLPackArray):
        def __dlpack_device__(self):
            return 2, self.device

        def _make_ready(self, own, stream):
            pass

    stream = driver.new_stream()
    y, x, a = (Buffer(driver, np.zeros(shape, np.float32), stream=stream) for shape in (4, 4, ()))
    with_constant, with_traced_number = callbacks
    x.fill_later(5)
    with_constant(SimpleNamespace(stream=stream), (y,), y, x)
    assert not y.view.any()
    assert y.get() == [10] * 4
    a.fill_later(3)
    with_traced_number(SimpleNamespace(stream=stream), (y,), y, x, a)
    assert y.get() == [25] * 4

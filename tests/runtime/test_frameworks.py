"""Other libraries' arrays on the CPU."""

import functools
import gc
import weakref

import numpy as np
import pytest

from support.repeated_calls import fresh, warmed

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void add(global float *y, global const float *x) { y[get_global_id(0)] += x[get_global_id(0)]; }
kernel void kinds(global double *out, global const half *h, global const long *l, global const uchar *b,
                  global const float2 *c, global const ushort *u) { *out = *h + (double)*l + *b + c->y + *u; }
"""


@pytest.fixture(scope="module")
def kernels(build):
    return build(SOURCE)


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


class Exporter:
    """Has DLPack, and nothing else."""

    def __init__(self, array, device=None):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = (lambda: device) if device else array.__dlpack_device__


def check_elements(kernels, convert):
    values = [np.float16([0.5]), np.int64([2**40]), np.array([True]), np.complex64([1 + 20j]), np.uint16([300])]
    out = np.zeros(1)
    kernels.kinds(out, *map(convert, values), global_size=1)
    assert out == 2**40 + 321.5


def test_dlpack_shares_memory_and_gives_it_back(kernels):
    y, x = np.ones((3, 1, 2), np.float32), np.arange(8, dtype=np.float32)
    kernels.add(Exporter(y), Exporter(x[2:]), global_size=6)
    assert y.ravel().tolist() == [3, 4, 5, 6, 7, 8]
    alive = weakref.ref(y)
    del y
    gc.collect()
    assert alive() is None
    check_elements(kernels, Exporter)


def test_wrong_dlpack_arrays_are_refused(kernels):
    x, frozen = np.ones(4, np.float32), np.ones(4, np.float32)
    frozen.flags.writeable = False
    for y, error, message in (
        (Exporter(frozen), ValueError, "must be writable"),
        (Exporter(x.reshape(2, 2).T), ValueError, "must be C-contiguous"),
        (Exporter(x.astype(np.int32)), TypeError, "must hold float, not int"),
        (Exporter(x.astype(">f4")), TypeError, "cannot be shared"),
        (Exporter(x, device=(8, 0)), TypeError, "must be on the CPU or on a CUDA or HIP device"),
    ):
        with pytest.raises(error, match=rf"main\.add: the argument '__global float \*y' {message}"):
            kernels.add(y, x, global_size=4)


@pytest.mark.parametrize("route", ["direct", "DLPack"])
def test_pytorch_tensors_are_used_in_place(kernels, torch, route):
    wrap = Exporter if route == "DLPack" else lambda tensor: tensor
    y = torch.ones(6)
    kernels.add(wrap(y[2:]), wrap(torch.arange(4.0).reshape(2, 2)), global_size=4)
    assert y.tolist() == [1, 1, 1, 2, 3, 4]
    check_elements(kernels, lambda values: wrap(torch.from_numpy(values)))


def test_tensors_whose_memory_is_not_their_value_are_refused(kernels, torch):
    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *arguments):
            raise NotImplementedError

    freed = torch.ones(8)[4:]
    freed.untyped_storage().resize_(0)
    for x, error, message in (
        (torch.Tensor._make_wrapper_subclass(Wrapper, (4,)), ValueError, "has no memory"),
        (torch.Tensor._make_wrapper_subclass(Wrapper, (4,), (1,), 4), ValueError, "has no memory"),
        (freed, ValueError, "has no memory"),
        (torch.ones(2, 2).T, ValueError, "must be C-contiguous"),
        (torch.ones(1).expand(4), ValueError, "must be C-contiguous"),
        (torch.ones(4, dtype=torch.bfloat16), TypeError, "must hold float, not bfloat16"),
        (torch.ones(4, dtype=torch.float8_e4m3fn), TypeError, "must hold float, not float8_e4m3"),
        (torch.ones(2, dtype=torch.complex64).conj(), ValueError, "pending conjugation"),
        (torch.ones(1, dtype=torch.complex64).conj().imag, ValueError, "pending conjugation or negation"),
        (torch.ones(4).to_sparse(), TypeError, "must be a dense tensor"),
        (torch.ones(4, device="meta"), TypeError, "not on meta"),
        (torch.ones(4, requires_grad=True), ValueError, "requires a gradient"),
    ):
        with pytest.raises(error, match=message):
            warmed(kernels.add, torch.ones(4), torch.ones(4), global_size=4)(torch.ones(4), x, global_size=4)
    pairs = torch.ones(2, dtype=torch.complex64)
    add = warmed(kernels.add, torch.ones(4), pairs, global_size=4)
    with pytest.raises(ValueError, match="pending conjugation"):
        add(torch.ones(4), pairs.conj(), global_size=4)


@pytest.mark.filterwarnings("ignore:Accessing the data pointer")
def test_a_slice_of_a_fake_tensor_is_refused(kernels, torch):
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(8)[4:]
    with pytest.raises((TypeError, ValueError), match=r"has no memory|must be a dense tensor"):
        kernels.add(torch.ones(4), fake, global_size=4)


@pytest.mark.parametrize("way", ["first call", "later call", "prepared"])
def test_pytorch_notices_when_a_kernel_overwrites_what_it_saved_for_a_gradient(kernels, torch, way):
    weight, saved, other = torch.ones(4, requires_grad=True), torch.full((4,), 2.0), torch.ones(4)
    add = fresh(kernels.add) if way == "first call" else warmed(kernels.add, other, other, global_size=4)
    overwrite = functools.partial(add, saved[:], other, global_size=4)
    if way == "prepared":
        overwrite = add.prepare(saved[:], other, global_size=4)
    loss = (weight * saved).sum()
    add(other, saved, global_size=4)
    with pytest.raises(TypeError):
        add(saved, other.double(), global_size=4)
    loss.backward(retain_graph=True)
    assert weight.grad.tolist() == [2] * 4, "reading it changes nothing, nor does a call that is refused"
    overwrite()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensors_of_inference_mode_can_be_written(kernels, torch):
    with torch.inference_mode():
        y = torch.ones(2)
        kernels.add(y, y, global_size=2)
    assert y.tolist() == [2, 2]


def test_parameters_are_accepted_where_no_gradient_is_recorded(kernels, torch):
    y = torch.ones(2)
    with torch.no_grad():
        kernels.add(y, torch.nn.Parameter(torch.ones(2)), global_size=2)
    assert y.tolist() == [2, 2]


@pytest.mark.filterwarnings("ignore:Dynamo")
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_a_call_inside_torch_compile_gets_each_new_array(kernels, torch, library):
    def full(value):
        return np.full(4, value, np.float32) if library == "numpy" else torch.full((4,), float(value))

    add = warmed(kernels.add, full(0), full(0), global_size=4)

    @torch.compile(backend="eager")
    def step(y, x):
        y = y * 2
        add(y, x, global_size=4)
        return y + 1

    assert [float(step(full(n), full(10))[0]) for n in range(4)] == [11, 13, 15, 17]


def test_jax_arrays_are_read_and_never_written(kernels):
    jax = pytest.importorskip("jax")
    from clcbuild.runtime import interchange

    with jax.default_device(jax.devices("cpu")[0]):
        x = jax.numpy.arange(4, dtype="float32") * 2
    y = np.ones(4, np.float32)
    kernels.add(y, x, global_size=4)
    kernels.add(y, Exporter(x), global_size=4)
    assert y.tolist() == [1, 5, 9, 13]
    with pytest.raises(ValueError, match="must be writable"):
        kernels.add(x, y, global_size=4)
    owner, address, traits = interchange.read(x, None)
    assert not traits.of(owner, address).writable, "on a GPU they have only this route"

"""Plain calls under torch.compile and torch.export."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.building import build_files, import_package
from support.projects import CPU
from support.sampling import sample

torch = pytest.importorskip("torch")

FILES = {
    "ops.cl": """
        kernel void row_sums(global T *out, global T *x, long step, int width, float scale, float shift,
                             local T *room) {
          size_t row = get_group_id(0), i = get_local_id(0);
          room[i] = x[row * step + i];
          barrier(CLK_LOCAL_MEM_FENCE);
          if (i) return;
          T sum = 0;
          for (int j = 0; j < width; j++) sum += room[j];
          out[row] = sum * scale + shift;
        }
        kernel void times(global T *out, global const T *a, global const T *b) {
          size_t i = get_global_id(0);
          out[i] = a[i] * b[i];
        }
        kernel void carry(global T *out, global const T *in) { out[1] = in[0]; out[2] = in[1]; }
        kernel void bump(global T *y, long step) { y[get_global_id(0) * step] += BUMP; }
    """,
    "kinds.cl": """
        typedef struct { int a; } box;
        kernel void echo(global long *out, global int *nothing, ulong huge, int flag, int2 v, box b, float x,
                         read_only image2d_t image, sampler_t sampler) {
          long all[] = {!nothing, huge >> 60, flag, v.y, b.a, x, read_imagef(image, sampler, (float2)(9, 0)).x};
          for (int i = 0; i < 7; i++) out[i] = all[i];
        }
    """,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    ops = {"variants": {"T": ["float", "double"]}, "runtime-defines": {"BUMP": "int"}}
    return build_files(tmp_path_factory.mktemp("torch"), FILES, targets=[CPU], programs={"ops": ops})


@pytest.fixture
def kernels(built):
    """None of its names has been used, so the trace is the first to ask for each."""
    torch.compiler.reset()
    return import_package(Path(built.__file__).parent)


def compiled(function, backend="aot_eager", **options):
    """Its attribute `graphs` has what was compiled."""

    def note(graph, inputs):
        result.graphs.append(graph)
        return torch._dynamo.lookup_backend(backend)(graph, inputs)

    result = torch.compile(function, backend=note, **{"fullgraph": True} | options)
    result.graphs = []
    return result


def row_means(kernels, whole):
    x = whole[:, 1:]
    rows, width = x.shape
    out, room = x.new_empty(rows), kernels.Local(width * x.element_size())
    kernels.ops.row_sums(
        out, kernels.Strided(x), x.stride(0), room=room, scale=1 / width, shift=0.5, width=width,
        global_size=rows * width, local_size=width,
    )  # fmt: skip
    kernels.ops.variant(BUMP=1).bump(out, 1, global_size=rows)
    return out - 0.5


def test_one_graph_serves_every_shape_and_another_the_next_type(kernels):
    means = compiled(lambda x: row_means(kernels, x), dynamic=True)
    for shape, dtype in [((3, 5), torch.float32), ((7, 9), torch.float32), ((4, 30), torch.float32), ((3, 5), float)]:
        x = torch.randn(shape, dtype=dtype)
        torch.testing.assert_close(means(x), x[:, 1:].mean(1) + 1)
        assert x._version == 0, "the build proved that it is only read"
    assert len(means.graphs) == 2


def test_a_view_of_an_input_is_written_with_a_run_time_define_that_changes(kernels):
    def bump(y):
        column = kernels.Strided(y[:, 1])
        program = kernels.programs["ops"].variant(T=y.dtype, BUMP=y.shape[0])
        program.bump(column, y.stride(0), global_size=[y.shape[0]])
        kernels.ops.carry(twice := y[0] + 1, twice, global_size=1)
        return y.sum(), twice

    bump = compiled(bump, dynamic=True)
    for rows in (2, 5):
        total, twice = bump(y := torch.zeros(rows, 3))
        assert total == rows * rows
        assert twice.tolist() == [1, 1, 1], "the kernel reads what it has written"
        assert y.tolist() == [[0, rows, 0]] * rows
    assert len(bump.graphs) == 1


def test_every_other_kind_of_argument_goes_through_a_graph(kernels):
    def echo(pixels, half):
        out, rest = torch.empty(7, dtype=torch.int64), (kernels.Image(pixels, "R"), kernels.Sampler())
        kernels.kinds.echo(out, None, 15 << 60, True, (2, 3), b"\4\0\0\0", half, *rest, global_size=1, device="cpu")
        return out

    assert compiled(echo, "eager")(torch.tensor([[0.0, 6]]), np.float32(5)).tolist() == [1, 15, 1, 3, 4, 5, 6]


def test_a_gradient_takes_a_function_of_a_few_lines(kernels):
    def times(a, b):
        out = torch.empty_like(a)
        kernels.ops.times(out, a, b, global_size=a.numel())
        return out

    class Times(torch.autograd.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a, b)
            return times(a, b)

        @staticmethod
        def backward(ctx, grad):
            return tuple(times(grad.contiguous(), each) for each in ctx.saved_tensors[::-1])

    a, b = (torch.randn(5, requires_grad=True) for _ in range(2))
    compiled(lambda a, b: Times.apply(a, b).sum())(a, b).backward()
    assert torch.equal(a.grad, b)
    assert torch.equal(b.grad, a)
    with pytest.raises(ValueError, match=r"'__global const float \*a' requires a gradient"):
        kernels.ops.times.torch_operator(torch.empty(5), a, b, global_size=5)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_compiled_backward_tells_its_gradient_from_the_saved_output(kernels, in_place):
    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(out := x.exp())
            return out

        @staticmethod
        def backward(ctx, grad):
            result = grad if in_place else torch.empty_like(grad)
            kernels.ops.times(result, grad, *ctx.saved_tensors, global_size=3)
            return result

    x, weights = torch.randn(3, requires_grad=True), torch.tensor([2.0, 3.0, 4.0])
    compiled(lambda x: (Exp.apply(x) * weights).sum())(x).backward()
    assert torch.equal(x.grad, x.exp() * weights)


def test_the_operator_writes_no_view_whose_offset_changes(kernels):
    """Inductor would take the offset for 0. It is too slow to run here, and the hardware kit does."""

    def bump(y):
        kernels.ops.variant(BUMP=1).bump(kernels.Strided(y[1:, 1]), y.stride(0), global_size=y.shape[0] - 1)

    bump = compiled(bump, dynamic=True)
    for rows, columns in ((3, 4), (5, 6)):
        bump(y := torch.zeros(rows, columns))
        assert y.nonzero().tolist() == [[row, 1] for row in range(1, rows)]
    (graph,) = bump.graphs
    (launch,) = (node for node in graph.graph.nodes if str(node.target).startswith("clcbuild.launch"))
    assert [each.meta["example_value"].storage_offset() for each in launch.args[0]] == [0]


def test_what_a_graph_cannot_hold_runs_between_two(kernels):
    def square(x, host):
        kernels.ops.times(host, x + 1, x + 1, global_size=2)
        return x - 1

    assert compiled(square, "eager", fullgraph=False)(torch.ones(2), host := np.zeros(2, np.float32)).sum() == 0
    assert host.tolist() == [4, 4]


def test_the_operator_passes_opcheck(kernels):
    out, x = torch.zeros(3), torch.randn(3, 5)[:, 1:]
    arguments = out, kernels.Strided(x), 5, 4, 0.5, 0.0, kernels.Local(16)
    torch.library.opcheck(*kernels.ops.row_sums.torch_operator(*arguments, global_size=12, local_size=4))


def test_a_graph_is_refused_once_its_kernel_writes_more(kernels):
    out, x = torch.zeros(1), torch.ones(1, 1)
    operator, operands = kernels.ops.row_sums.torch_operator(out, x, 1, 1, 1.0, 0.0, kernels.Local(4), global_size=1)
    rebuilt = kernels.ops.variant(T="float").row_sums._only
    rebuilt.parameters = rebuilt.signature.as_declared().arguments()
    with pytest.raises(RuntimeError, match=r"ops.row_sums may write '__global float \*x'"):
        operator(*operands)
    assert out == 0


@pytest.mark.parametrize("strict", sample([False, True], 1, "export"))
def test_an_exported_program_keeps_its_sizes_open_and_can_be_saved(kernels, strict):
    class Means(torch.nn.Module):
        def forward(self, x):
            return row_means(kernels, x)

    sizes = {0: torch.export.Dim("rows"), 1: torch.export.Dim.DYNAMIC}
    program = torch.export.export(Means(), (torch.randn(3, 5),), dynamic_shapes=[sizes], strict=strict)
    torch.export.save(program, saved := io.BytesIO())
    operator = sys.modules[f"{kernels.__name__}._runtime.torch_operator"]
    operator._kernels.clear()  # As in another process.
    x = torch.randn(6, 11)
    means = torch.export.load(saved).module()(x.requires_grad_())
    torch.testing.assert_close(means, x[:, 1:].mean(1) + 1)
    with pytest.raises(RuntimeError, match=r"ops\.bump has no gradient"):
        (means.sum() + x.sum()).backward()


def test_no_framework_is_imported_for_a_plain_call(built):
    folder = Path(built.__file__).parent
    script = f"""if True:
        import array, sys
        from {folder.name} import ops, Strided
        y = array.array("f", [3])
        ops.times(y, Strided(y), b=y, global_size=1)
        assert y[0] == 9 and not {{"torch", "jax", "numpy"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], cwd=folder.parent, check=True)


def squared(kernels, x):
    kernels.ops.times(out := torch.zeros_like(x), x, x, global_size=3)
    return out


def test_make_fx_records_a_call_on_real_tensors(kernels):
    from torch.fx.experimental.proxy_tensor import make_fx

    graph = make_fx(lambda x: squared(kernels, x))(torch.ones(3))
    assert graph(torch.tensor([2.0, 3.0, 4.0])).tolist() == [4, 9, 16]


@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
def test_what_would_miss_a_call_is_refused(kernels):
    x, forward_mode = torch.ones(3), torch.autograd.forward_ad
    squared(kernels, x)  # Its tensors' kind is now known.
    with pytest.raises(TypeError, match=r"torch\.jit\.trace, which cannot record a kernel"):
        torch.jit.trace(lambda x: squared(kernels, x), x)
    with forward_mode.dual_level():
        assert squared(kernels, 2 * x).tolist() == [4, 4, 4]
        with pytest.raises(ValueError, match="requires a gradient"):
            squared(kernels, forward_mode.make_dual(x, x))

import numpy as np
import pytest

from clcbuild.errors import BuildError
from support import projects

LANGUAGE = """
namespace shapes {
template <class T> struct Box {
  T low, high;
  constexpr T size() const { return high - low; }
};
struct Counter {
  private int *count;
  explicit Counter(private int *where) : count(where) { *count += 10; }
  ~Counter() { *count += 1; }
};
inline int prime(int at) {
  static constant int primes[] = {2, 3, 5, 7};
  return primes[at];
}
}  // namespace shapes

struct Named { char tag; };
struct Point : Named { float x; Point(float at) : x(at) {} };
constexpr struct { int grid[2][4]; } tables = {{{9, 9, 9, 9}, {100, 200, 300, 400}}};
enum class Way : uchar { up, down };

template <int N> constexpr int factorial = N * factorial<N - 1>;
template <> constexpr int factorial<0> = 1;
template <class F> float twice(F f, float x) { return f(f(x)); }
template <class T> T larger(T a, T b) { if constexpr (sizeof(T) == 4) return max(a, b); else return 0; }

kernel void language(global float *restrict out, global const shapes::Box<float> *boxes, Point point, Way way) {
  local float shared[4];
  const size_t i = get_local_id(0);
  int count = 0;
  { shapes::Counter counter(&count); }
  shared[i] = boxes[i].size() + shapes::prime(i);
  barrier(CLK_LOCAL_MEM_FENCE);
  float whole, step = way == Way::down ? -point.x : point.x;
  float moved = twice([=](float x) { return x + step; }, shared[3 - i]) + fract(2.5f, &whole);
  constexpr int own[] = {0, 1000, 0, 0};
  moved += tables.grid[1][i] + [](size_t at) { return own[at]; }(i);
  out[i] = moved + count + factorial<4> + larger(point.tag + 0, 1) + whole + work_group_reduce_add(1);
}
"""


def test_templates_classes_lambdas_and_namespaces_run(build_each):
    if "__opencl_c_generic_address_space" not in build_each.features:
        pytest.skip("a method's object is private here")
    kernel = build_each(LANGUAGE, std="CLC++2021").language
    boxes, point = (
        np.array([(0, 1), (1, 3), (2, 5), (3, 7)], kernel.dtype("boxes")),
        np.zeros((), kernel.dtype("point")),
    )
    point["tag"], point["x"] = 9, 0.25
    kernel(out := np.zeros(4, np.float32), boxes, point, 1, global_size=4, local_size=4)
    assert out.tolist() == [each - 0.5 + 0.5 + 11 + 24 + 9 + 2 + 4 for each in (111, 1208, 305, 403)]


def test_a_clcpp_file_is_cpp_beside_the_projects_opencl_c_with_overrides_and_in_pieces(make):
    kernels = "".join(
        f"kernel void k{n}(global int *out) {{ out[0] = Sum<{n}>::of(popcount(3)); }}\n" for n in range(17)
    )
    files = {
        "many.clcpp": f"template <int N> struct Sum {{ static int of(int x) {{ return x + N; }} }};\n{kernels}",
        "plain.cl": "kernel void k(global int *class) { class[0] = popcount(__OPENCL_C_VERSION__); }",
        "own/count.clcpp": "template <class T> T big(T x) { return x * 100; }\nint popcount(int x) { return big(x); }",
    }
    package = make(files, sources=["*.cl*"], std="CL2.0", overrides=["own"])
    assert [projects.filled(each) for each in (package.many.k0, package.many.k16, package.plain.k)] == [300, 316, 20000]


def test_a_programs_own_overload_leaves_the_built_in_ones(build):
    source = """
    struct Pair { int a, b; };
    Pair max(Pair x, Pair y) { return {max(x.a, y.a), max(x.b, y.b)}; }
    kernel void k(global int *out) {
      Pair p = max(Pair{1, 5}, Pair{4, 2});
      out[0] = p.a * 10 + p.b + max(N, ::min(100, 200));
    }"""
    program = build(source, std="CLC++2021", runtime_defines={"N": "int"})
    assert projects.filled(program.variant(N=300).k) == 345


def test_a_constexpr_constructor_gives_a_program_scope_object_its_value(build):
    source = """
    struct Seed { int value; constexpr Seed(int v) : value(3 * v) {} };
    global Seed seed(7);
    kernel void k(global int *out) { out[0] = seed.value++; }"""
    kernel = build(source, std="CLC++2021").k
    assert [projects.filled(kernel), projects.filled(kernel)] == [21, 22]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "namespace a { struct S { int v; S() : v(get_work_dim()) {} } first; }\nkernel void k() {}",
            "nothing would run the code that initialises 'a::first.*`constexpr` constructor",
        ),
        (
            "int next(int x) { static global int start = x; return start; }\nkernel void k(int n) { next(n); }",
            "nothing would run the code that initialises 'next.*start",
        ),
        (
            "namespace a { struct S { int lost(int); }; }\nkernel void k(global int *p) { *p = a::S().lost(1); }",
            "undefined reference to 'a::S::lost",
        ),
        ("template <class T> T f(T x) { return x.y; }\nkernel void k() { f(1); }", r"main.cl:1:.*not a structure"),
        ("template <class T> kernel void k(global T *p) {}", "note: let a plain kernel call the template"),
        ("#include <cstdint>", "note: C.. for OpenCL has no standard library"),
        ("kernel void k(global int &one) { one = 1; }", "cannot take the parameter '__global int & one'"),
    ],
)
def test_what_cannot_work_is_refused_by_name(build, source, message):
    with pytest.raises(BuildError, match=message):
        build(source, std="CLC++2021")

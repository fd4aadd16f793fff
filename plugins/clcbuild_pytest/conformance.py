"""What every target must do. Run it with `pytest --pyargs clcbuild_pytest.conformance --clc-target NAME`."""

from __future__ import annotations

import array
import ast
import dataclasses
import pickle
import sys
from collections.abc import Callable
from typing import Any

import pytest

from clcbuild.errors import BuildError
from clcbuild.target import Spec
from clcbuild_pytest.building import build_files, devices_of, installed

Build = Callable[..., Any]

_BASICS = """
typedef struct { int whole; float part; } pair;
__constant int weights[4] = {1, 10, 100, 1000};

kernel void ids(global uint *out) {
  size_t at = (get_global_id(1) - get_global_offset(1)) * get_global_size(0) + get_global_id(0) - get_global_offset(0);
  out[at] = get_global_id(0) + 100 * get_global_id(1) + 10000 * get_local_id(0) + 100000 * get_group_id(1)
            + 1000000 * get_num_groups(0) + 10000000 * get_work_dim();
}

kernel void arguments(global float *out, constant float *table, char small, int3 vector, pair both, int at) {
  out[0] = table[1] + small + vector.z + both.whole + both.part + weights[at];
}

kernel void sums(global int *out, global const int *in, local int *partial) {
  local int first;
  size_t id = get_local_id(0);
  partial[id] = in[get_global_id(0)];
  if (id == 0) first = partial[0];
  for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < step) partial[id] += partial[id + step];
  }
  if (id == 1) atomic_add(out + 1, first);
  if (id == 0) atomic_add(out, partial[0]);
}
"""

#: One use of each part of the library, with the feature that it needs.
_FAMILIES = {
    "math": ("", "f[0] = sin(f[1]) + exp(f[2]) + pow(f[3], f[4]) + sqrt(f[5]) + fma(f[6], f[7], f[8]);"),
    "integer": ("", "i[0] = clz(i[1]) + mul_hi(i[2], i[3]) + add_sat(i[4], i[5]) + rotate(i[6], i[7]);"),
    "vectors": ("", "vstore4(convert_int4_sat_rte(normalize(vload4(0, f)).wzyx), 0, i);"),
    "half storage": ("", "vstore_half_rtz(vload_half(1, (global half *)f) + f[2], 0, (global half *)f);"),
    "fences": ("", "i[0] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); i[1] = 2;"),
    "double": ("cl_khr_fp64", "f[0] = log((double)f[1]);"),
    "half": ("cl_khr_fp16", "f[0] = cos((half)f[1]);"),
    "long atomics": ("cl_khr_int64_base_atomics", "atom_add((global long *)i, 5L);"),
}


@pytest.fixture(scope="session")
def build_for_target(clc_spec: Spec, tmp_path_factory: pytest.TempPathFactory) -> Build:
    def build(source: str, others: dict[str, str] | None = None, **table: Any) -> Any:
        files = {"main.cl": source, **(others or {})}
        return build_files(tmp_path_factory.mktemp("clc"), files, installed(), {"targets": [str(clc_spec)], **table})

    return build


@pytest.fixture(scope="session")
def basics(build_for_target: Build) -> Any:
    return build_for_target(_BASICS)


@pytest.fixture(scope="session")
def device(clc_spec: Spec, basics: Any) -> str:
    """One that runs this arch's binaries."""
    built = [binary for binary in basics.main.ids._binaries if binary.spec == str(clc_spec)]
    for found in devices_of(clc_spec.target, [clc_spec.arch.name]):
        if found.choose(built):
            return found.name
    pytest.skip(f"this machine has no device for {clc_spec}")


def test_the_target_is_a_value_that_workers_can_take(clc_spec: Spec) -> None:
    target = clc_spec.target
    assert pickle.loads(pickle.dumps((target, clc_spec.arch))) == (target, clc_spec.arch)
    assert " at 0x" not in repr(target), "its repr is part of cache keys"
    assert all(repr(getattr(target, field.name)) in repr(target) for field in dataclasses.fields(target))


def test_archs_are_found_by_their_names(clc_spec: Spec) -> None:
    target = clc_spec.target
    names = [arch.name for arch in target.archs()]
    assert len(set(names)) == len(names)
    assert all(map(target.arch, [*names, *target.default_archs()]))
    assert all(target.arch(name) for arch in target.archs() for name in (arch.optimised_as, arch.compiled_as) if name)


def test_the_driver_needs_only_the_standard_library(clc_spec: Spec) -> None:
    if clc_spec.target.driver is None:
        pytest.skip("the target has no driver")
    paths = clc_spec.target.driver, *clc_spec.target.driver_modules
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    outside = {name.partition(".")[0] for name in imported if not name.startswith("clcbuild.runtime")}
    assert outside <= sys.stdlib_module_names


def test_kernels_keep_their_names_and_signatures(clc_spec: Spec, basics: Any) -> None:
    assert list(basics.main) == ["ids", "arguments", "sums"]
    assert (
        basics.main.sums.__doc__
        == "__kernel void sums(__global int *out, __global const int *in, __local int *partial)"
    )
    image = basics.main.sums.binary(str(clc_spec))
    assert b"sums" in image
    assert b"__clang_ocl_kern_imp" not in image


def test_the_same_source_gives_the_same_bytes(
    clc_spec: Spec, basics: Any, build_for_target: Build, monkeypatch: pytest.MonkeyPatch, tmp_path: Any
) -> None:
    monkeypatch.setenv("CLCBUILD_CACHE_DIR", str(tmp_path))
    assert build_for_target(_BASICS).main.sums.binary(str(clc_spec)) == basics.main.sums.binary(str(clc_spec))


def test_an_undefined_function_is_named(build_for_target: Build) -> None:
    with pytest.raises(BuildError, match="undefined reference to 'nowhere"):
        build_for_target("int nowhere(int); kernel void k(global int *i) { *i = nowhere(*i); }")


def test_each_part_of_the_library_builds(clc_spec: Spec, build_for_target: Build) -> None:
    source = ""
    for index, (feature, statement) in enumerate(_FAMILIES.values()):
        if not feature or feature in clc_spec.arch.features:
            source += f"#pragma OPENCL EXTENSION {feature} : enable\n" if feature else ""
            source += f"kernel void use_{index}(global float *f, global int *i) {{ {statement} }}\n"
    assert len(build_for_target(source).main) == source.count("kernel void")


def test_extension_macros_say_what_the_arch_claims(clc_spec: Spec, build_for_target: Build) -> None:
    optional = [feature for feature, _ in _FAMILIES.values() if feature]
    source = "".join(f"#ifdef {feature}\nkernel void has_{feature}(void) {{}}\n#endif\n" for feature in optional)
    found = set(build_for_target(source + "kernel void always(void) {}").main)
    assert found == {"always", *(f"has_{feature}" for feature in optional if feature in clc_spec.arch.features)}


def test_a_project_override_reaches_the_binary(clc_spec: Spec, build_for_target: Build) -> None:
    if not clc_spec.target.links_library:
        pytest.skip("the device brings its own built-ins")
    source = "kernel void k(global float4 *f) { *f = cos(*f); }"
    override = {"own/cos.cl": "__attribute__((overloadable)) float cos(float x) { return x; }"}
    plain, overridden = build_for_target(source), build_for_target(source, override, overrides=["own"])
    assert len(overridden.main.k.binary(str(clc_spec))) < len(plain.main.k.binary(str(clc_spec)))


def test_work_items_know_where_they_are(basics: Any, device: str) -> None:
    out = array.array("I", [0] * 24)
    basics.main.ids(out, global_size=(6, 4), local_size=(3, 2), global_offset=(10, 20), device=device)
    expected = [10 + x + 100 * (20 + y) + 10000 * (x % 3) + 100000 * (y // 2) for y in range(4) for x in range(6)]
    assert list(out) == [value + 22000000 for value in expected]


def test_arguments_of_each_kind_arrive(basics: Any, device: str) -> None:
    out, both = array.array("f", [0]), array.array("i", [4000]).tobytes() + array.array("f", [0.5]).tobytes()
    basics.main.arguments(out, array.array("f", [0, 1]), -3, (0, 0, 20), both, 2, global_size=1, device=device)
    assert out[0] == 1 - 3 + 20 + 4000 + 0.5 + 100


def test_barriers_local_memory_and_atomics_work(basics: Any, device: str) -> None:
    out, values = array.array("i", [0, 0]), array.array("i", range(512))
    basics.main.sums(out, values, basics.Local(4 * 64), global_size=512, local_size=64, device=device)
    assert list(out) == [sum(values), sum(values[::64])]

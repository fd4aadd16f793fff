"""Work that is shared between archs, or done for several files at once, gives what it would give alone."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from clcbuild.build import Resources, compile_plan
from clcbuild.builtins.library import Part
from clcbuild.frontend.arch_sharing import ArchTests, differing_macros
from clcbuild.frontend.clang import Clang
from clcbuild.project.plan import make_plan
from clcbuild.project.settings import Settings
from clcbuild.target import Spec
from clcbuild_amdgcn import Amdgcn
from support.building import registry
from support.projects import write

SOURCE = """
typedef struct { float2 at; int count; } Cell;
kernel void k(global Cell *cells, global half *small, global double *wide, local float *shared, int n) {
  size_t i = get_global_id(0);
  for (int j = 0; j < n; j++)
    cells[i].at = fma(cells[j].at, cells[i].at, exp(cells[j].at));
  shared[get_local_id(0)] = sub_group_reduce_add(cells[i].count) + work_group_reduce_max(vload_half(i, small));
  barrier(CLK_LOCAL_MEM_FENCE);
  wide[i] = sqrt(wide[i]) + shared[n] + atomic_inc(&cells[0].count) + get_max_sub_group_size();
}"""
_PROCESSOR = re.compile(r' "target-(?:cpu|features)"="[^"]*"')


def variant_for(folder, targets, source=SOURCE):
    write(folder, {"a.cl": source})
    (variant,) = make_plan(Settings(sources=("a.cl",), targets=tuple(targets), std="CL3.0"), folder, registry())
    return variant


def alone(spec):
    return Spec(spec.target, replace(spec.arch, optimised_as="", compiled_as=""))


def binaries(variant):
    (built,) = compile_plan([variant], Resources(registry()))
    return {str(binary.spec): binary.content for binary in built.binaries}


def test_an_arch_gets_the_same_code_from_its_relatives_as_by_itself(tmp_path):
    amd = [f"amdgcn:gfx{name}" for name in ("908", "9-4-generic", "12-generic")]
    variant = variant_for(tmp_path, [*amd, *(f"nvptx:sm_{number}" for number in (61, 75, 90, 120))])
    assert binaries(variant) == binaries(replace(variant, specs=tuple(map(alone, variant.specs))))


ROWS = ("amdgcn:gfx908", "amdgcn:gfx942", "nvptx:sm_75", "nvptx:sm_86", "nvptx:sm_120")
INTEGERS = "for (int j = 0; j < n; j++) p[get_global_id(0)] += clamp(p[j] / n, 3, 90); barrier(CLK_GLOBAL_MEM_FENCE);"


def with_body(folder, body, targets=ROWS):
    source = f"kernel void k(global int *p, global float2 *f, global half2 *h, int n) {{ {body} }}"
    return variant_for(folder, targets, f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}")


def optimised_as(variant):
    with Resources(registry()).pipeline() as pipeline:
        return " ".join(each.arch.name for each in map(pipeline.units(variant).representative, variant.specs))


@pytest.mark.parametrize(
    ("body", "archs"),
    [
        (INTEGERS, "gfx1030 gfx1030 sm_60 sm_60 sm_100"),
        ("f[n].x = f[0].x * f[1].x; f[n].y = f[0].y * f[1].y;", "gfx1030 gfx90a sm_60 sm_60 sm_100"),
        ("h[n] = h[0] + h[1];", "gfx1030 gfx1030 sm_70 sm_80 sm_100"),
        ("int a[40]; for (int j = 0; j < 40; j++) a[j] = p[j]; *p = a[n];", "gfx900 gfx90a sm_60 sm_60 sm_100"),
        ("*p = sub_group_reduce_add(n);", "gfx900 gfx90a sm_70 sm_80 sm_100"),
        ("*p = work_group_reduce_add(n);", "gfx900 gfx90a sm_70 sm_80 sm_100"),
        ("sub_group_barrier(CLK_LOCAL_MEM_FENCE);", "gfx900 gfx90a sm_60 sm_60 sm_100"),
    ],
)
def test_a_program_is_optimised_once_for_the_archs_that_it_cannot_show_a_difference_between(tmp_path, body, archs):
    variant = with_body(tmp_path, body)
    assert optimised_as(variant) == archs
    assert binaries(variant) == binaries(replace(variant, specs=tuple(map(alone, variant.specs))))


@pytest.mark.parametrize("setting", [{"max_registers": 64}, {"xnack": True}, {"wave_size": 64}])
def test_settings_that_differ_between_processors_end_that_sharing(tmp_path, setting):
    target = Amdgcn(**setting)
    assert (
        optimised_as(replace(with_body(tmp_path, INTEGERS), specs=(Spec(target, target.arch("gfx942")),))) == "gfx90a"
    )


def test_the_library_is_compiled_once_for_a_targets_archs(tmp_path, monkeypatch, own_cache):
    runs, run = [], Clang.run
    monkeypatch.setattr(Clang, "run", lambda self, words, *rest: runs.append(words) or run(self, words, *rest))
    optimised_as(with_body(tmp_path, INTEGERS))
    assert {words[words.index("-target-cpu") + 1] for words in runs} == {"gfx1030", "sm_60"}


@pytest.mark.parametrize("name", ["amdgcn:gfx90a", "nvptx:sm_120"])
def test_every_file_of_the_library_is_the_same_from_a_relative(tmp_path, name):
    variant = variant_for(tmp_path, [name])

    def texts(spec):
        for layer in pipeline.units(variant).layers(spec):
            parts = list(map(Part, layer.index.named_files.values()))
            for part, module in zip(parts, layer.compile(parts), strict=True):
                yield part.path, _PROCESSOR.sub("", str(module))

    with Resources(registry()).pipeline() as pipeline:
        shared, own = dict(texts(variant.specs[0])), dict(texts(alone(variant.specs[0])))
    assert {"lanes.cl", "exp.cl"} <= {path.name for path in own}
    assert [path.name for path in own if own[path] != shared[path]] == []


@pytest.mark.parametrize("name", ["amdgcn", "nvptx", "cpu"])
def test_every_macro_that_tells_relatives_apart_counts_as_a_test_of_the_arch(name):
    target = registry().targets[name]
    assert set() < differing_macros(target) <= set(ArchTests().names(target))


PASTED = """#define IS(arch) __##arch##__
kernel void k(global int *o) {
#if IS(gfx90a)
  *o = 90;
#elif IS(gfx1030)
  *o = 1030;
#else
  *o = 7;
#endif
}"""


def stored(variant):
    (built,) = compile_plan([variant], Resources(registry()), "llvm")
    return [int(re.search(rb"store i32 (\d+)", binary.content)[1]) for binary in built.binaries]


def test_a_macro_that_is_pasted_together_tests_the_arch(tmp_path):
    variant = variant_for(tmp_path, ["amdgcn:gfx90a", "amdgcn:gfx1030", "amdgcn:gfx942"], PASTED)
    assert stored(variant) == stored(variant) == [90, 1030, 7]  # The second is from the cache.
    source = "#define OWN(x) __CUDA_##x##__\nkernel void k(global int *o) { *o = OWN(ARCH); }"
    assert stored(variant_for(tmp_path, ["nvptx:sm_60", "nvptx:sm_86"], source)) == [600, 860]


def test_so_does_one_that_a_define_names(tmp_path):
    variant = variant_for(tmp_path, ["nvptx:sm_86"], "kernel void k(global int *o) { *o = ARCH; }")
    assert stored(replace(variant, defines=("-DARCH=__CUDA_ARCH__",))) == [860]


def test_words_that_the_preprocessor_does_not_reach_cost_nothing(tmp_path, monkeypatch, own_cache):
    runs, run = [], Clang.run
    monkeypatch.setattr(Clang, "run", lambda self, words, *rest: runs.append(words) or run(self, words, *rest))
    source = "// __gfx90a__\n#if 0\n__gfx908__\n#endif\nkernel void plasma(global int *o) { *o = 5; }"
    assert stored(variant_for(tmp_path, ["amdgcn:gfx908", "amdgcn:gfx90a", "amdgcn:gfx1030"], source)) == [5] * 3
    assert sum("a.cl" in words for words in runs) == 1


class WithPattern(Amdgcn):
    """As a plugin was written for 0.1.0."""

    arch_macros = None
    arch_tests = "own_word"

    def archs(self):
        return [arch for arch in super().archs() if arch.name in ("gfx90a", "gfx1030")]

    def arch(self, name):
        return next((arch for arch in self.archs() if arch.name == name), None)


@pytest.mark.parametrize(
    ("source", "shares"), [("kernel void k(void) {}", True), ("kernel void own_word(void) {}", False), (PASTED, False)]
)
def test_a_target_that_has_only_a_pattern_shares_unless_that_matches_or_a_macro_differs(tmp_path, source, shares):
    spec = Spec(WithPattern(), WithPattern().arch("gfx90a"))
    with Resources(registry()).pipeline() as pipeline:
        compiled = pipeline.units(replace(variant_for(tmp_path, ["cpu"], source), specs=(spec,))).program(spec)
    assert ('"target-cpu"="gfx1030"' in compiled.ir) == shares


def test_a_built_in_of_a_later_arch_is_refused_at_its_line(clcbuild, tmp_path):
    write(tmp_path, {"a.cl": "kernel void k(global uint *o) {\n  *o = __builtin_amdgcn_mov_dpp8(*o, 1);\n}"})
    assert "a.cl:2:8: error" in clcbuild("compile", "a.cl", "-o", "out", "-t", "amdgcn:gfx90a").err


def test_a_file_of_the_library_is_the_same_whatever_is_compiled_with_it(tmp_path, monkeypatch):
    variant = variant_for(tmp_path, ["amdgcn:gfx1030"])

    def last_of(*names):
        monkeypatch.setenv("CLCBUILD_CACHE_DIR", str(tmp_path / str(len(names))))
        with Resources(registry()).pipeline() as pipeline:
            generic = pipeline.units(variant).layers(variant.specs[0])[-1]
            return str(generic.compile([Part(generic.index.names[name][0]) for name in names])[-1])

    assert " = type " in last_of("get_global_id")
    assert last_of("printf", "__clc_runtime_define", "get_global_id") == last_of("get_global_id")


def test_a_header_that_tests_the_arch_is_read_for_each(clcbuild, tmp_path):
    header = "#ifdef __gfx1030__\n#warning only for RDNA\n#define VALUE 1030\n#else\n#define VALUE 1234\n#endif"
    write(tmp_path, {"a.h": header, "a.cl": '#include "a.h"\nkernel void k(global int *p) { *p = VALUE; }'})
    outcome = clcbuild("compile", "a.cl", "--emit", "llvm", "-t", "amdgcn:gfx90a,amdgcn:gfx1100")
    assert (outcome.out.count("store i32 1234"), outcome.err) == (2, "")


def test_so_is_a_header_that_only_an_override_includes(clcbuild, tmp_path):
    files = {
        "inc/value.h": "#ifdef __gfx1100__\n#define VALUE 1100\n#else\n#define VALUE 1030\n#endif",
        "own/abs.cl": '#include "value.h"\n__attribute__((overloadable)) uint abs(int x) { return VALUE; }',
        "a.cl": "kernel void k(global int *p) { *p = abs(*p); }",
    }
    write(tmp_path, files)
    outcome = clcbuild("compile", "a.cl", "-I", "inc", "--overrides", "own", "--emit", "llvm", "-t", "amdgcn:gfx1100")
    assert "store i32 1100" in outcome.out


def test_a_target_that_never_splits_keeps_a_program_whole_beside_one_that_does(tmp_path):
    source = "".join(f"kernel void k{n}(global int *p) {{ *p = {n}; }}\n" for n in range(20))
    variant = variant_for(tmp_path, ["amdgcn:gfx1030", "amdgcn-opencl:gfx1030"], source)
    (built,) = compile_plan([variant], Resources(registry()), "llvm")
    counts = Counter(binary.spec.target.name for binary in built.binaries)
    assert counts["amdgcn"] > 1 and counts["amdgcn-opencl"] == 1


def test_source_that_tests_the_arch_is_compiled_for_each(make):
    files = {"a.cl": '#include "b.h"', "b.h": "#ifdef __gfx1100__\nkernel void only(void) {}\n#endif"}
    kernel = make(files, targets=["amdgcn:gfx1030", "amdgcn:gfx1100"]).a.only
    assert b"gfx1100" in kernel.binary("amdgcn:gfx1100")
    with pytest.raises(KeyError):
        kernel.binary("amdgcn:gfx1030")

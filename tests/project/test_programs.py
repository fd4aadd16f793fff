"""Joined sources, variants, run-time defines and generators."""

import numpy as np
import pytest

from clcbuild.errors import BuildError
from support.projects import CPU, FILL, PTX, filled, write


def test_joined_sources_are_one_unit_in_order(make):
    files = {"z.cl": "#define VALUE seven()\nint seven(void) { return 7; } // no final newline", "a.cl": FILL}
    package = make(files, sources=[], programs={"joined": {"sources": ["z.cl", "a.cl"]}})
    assert filled(package.joined.fill) == 7


def test_an_error_in_a_joined_source_names_its_own_file_and_line(make):
    files = {"first.cl": "\n\nint f(void) { return missing; }\n", "second.cl": "kernel void k(void) {}\n"}
    with pytest.raises(BuildError, match=r"first.cl:3:22: error: use of undeclared identifier") as failure:
        make(files, sources=[], programs={"joined": {"sources": list(files)}})
    assert "<built-in>" not in str(failure.value)


def test_a_path_may_start_in_an_installed_package_which_is_not_imported(make, tmp_path_factory, monkeypatch):
    files = {"lender/__init__.py": "raise SystemExit", "lender/cl/value.h": "#define VALUE 3", "lender/cl/f.cl": FILL}
    monkeypatch.syspath_prepend(write(tmp_path_factory.mktemp("site"), files))
    program = {"sources": ["lender:cl/value.h", "lender:cl/f.cl"]}
    package = make({"a.cl": "#include <value.h>\n" + FILL}, include_dirs=["lender:cl"], programs={"b": program})
    assert (filled(package.a.fill), filled(package.b.fill)) == (3, 3)


def test_an_ignored_include_has_no_effect_whether_or_not_it_exists(make):
    source = '#include "absent.h"\n#include <deep/absent.h>\n#include "present.h"\n' + FILL
    ignored = ["absent.h", "deep/absent.h", "present.h"]
    package = make({"a.cl": source, "present.h": "#error read"}, ignore_includes=ignored, defines={"VALUE": 5})
    assert filled(package.a.fill) == 5


def test_variants_are_every_combination_of_lists_and_named_groups(make):
    variants = {"N": [10, 20], "kind": {"small": {"T": "char", "SIGN": -1}, "large": {"T": "long", "SIGN": 1}}}
    files = {"a.cl": "#define VALUE (N + SIGN * (int)sizeof(T))\n" + FILL}
    program = make(files, programs={"a": {"variants": variants}}).a
    found = {(n, kind): filled(program.variant(N=n, kind=kind).fill) for n in (10, 20) for kind in ("small", "large")}
    assert found == {(10, "small"): 9, (10, "large"): 18, (20, "small"): 19, (20, "large"): 28}
    with pytest.raises(ValueError, match=r"was not built; built: \(N=10, kind='small'\);.*\(N=20, kind='large'\)"):
        program.variant(N=30, kind="small")
    with pytest.raises(ValueError, match="more than one variant"):
        program.variant(N=10)
    with pytest.raises(TypeError, match="choose a variant first"):
        program["fill"]


DEFINES_SOURCE = """
static float scaled(int x) { return x * SCALE; }
kernel void use(global float *out, int base) { out[get_global_id(0)] = scaled(base + COUNT) + BIG / 0x100000000; }
kernel void fill(global int *out) { *out = 4; }
"""
DEFINES = {"COUNT": "short", "SCALE": "float", "UNUSED": "int", "BIG": "long"}


def test_run_time_defines_reach_kernels_and_their_helpers(build_each):
    program = build_each(DEFINES_SOURCE, runtime_defines=DEFINES)
    first, second = (program.variant(COUNT=count, SCALE=0.5).variant(BIG=3 << 32) for count in (-4, 30))
    out = np.zeros(2, np.float32)
    for _ in range(3):  # Repeated calls take a quicker path.
        for variant, expected in ((first, 6), (second, 23)):
            variant.use(out, 10, global_size=2)
            assert out.tolist() == [expected] * 2


def test_a_missing_or_wrong_run_time_define_is_refused(make):
    program = make({"a.cl": DEFINES_SOURCE}, runtime_defines=DEFINES).a
    assert program.use.__doc__ == "__kernel void use(__global float *out, int base)"
    assert filled(program.fill) == 4
    for partial in (program, program.variant(COUNT=1, BIG=1)):
        with pytest.raises(TypeError, match=r"needs run-time defines.*SCALE="):
            partial.use(np.zeros(1, np.float32), 1, global_size=1)
    with pytest.raises(ValueError, match="short COUNT"):
        program.variant(COUNT=40000)
    with pytest.raises(ValueError, match="run-time defines: COUNT, SCALE"):
        program.variant(CONT=1)


@pytest.mark.parametrize(
    "use", ["kernel void k(void) { local int a[N]; }", "#if N > 4\n#endif", "constant int c = N;", "enum { E = N };"]
)
def test_a_run_time_define_used_as_a_constant_points_to_variants(make, use):
    with pytest.raises(BuildError, match=r"note: N is in runtime-defines.*`variants`") as failure:
        make({"a.cl": f"int f(void) {{ return M; }}\n{use}"}, runtime_defines={"M": "int", "N": "int"}, targets=[PTX])
    assert "note: M" not in str(failure.value)


def test_a_generator_writes_each_variants_source_without_importing_its_package(make):
    files = {
        "mypkg/__init__.py": "from . import kernels",
        "mypkg/write.py": "def source(N):\n    return open('fill.in').read().replace('VALUE', f'BASE + {N * N}')",
        "fill.in": FILL,
        "base.h": "#define BASE 100",
    }
    program = {"generator": "mypkg.write:source", "sources": ["base.h"], "variants": {"N": [2, 3]}}
    built = make(files, sources=[], programs={"a": program}).a
    assert [filled(built.variant(N=n).fill) for n in (2, 3)] == [104, 109]


@pytest.mark.parametrize(
    ("own", "line"),
    [
        ("from . import kernels", "from .values import N"),
        ("from . import kernels", "from mypkg import values; N = values.N"),
        ("from .values import N", "from mypkg import N"),
    ],
)
def test_a_generator_may_import_from_its_package_and_print(make, capsys, own, line):
    write_source = f"{line}\ndef source():\n    print('hello')\n    return {FILL!r}.replace('VALUE', str(N))"
    files = {"mypkg/__init__.py": own, "mypkg/values.py": "N = 6", "mypkg/write.py": write_source}
    assert filled(make(files, sources=[], programs={"a": {"generator": "mypkg.write:source"}}).a.fill) == 6
    assert tuple(capsys.readouterr()) == ("", "hello\n")


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("gen:fails", "(?s)gen.py.*line 1.*ZeroDivisionError"),
        ("gen:leaves", "SystemExit: 0"),
        ("gen:circular", "cannot import made, which is what it helps to build"),
        ("gen:number", "must return a str, not int"),
        ("gen:absent", "has no function 'absent'"),
        ("gen.py", "module:function"),
        ("nowhere:f", "No module named 'nowhere'"),
        ("gen:wrong", "gen:wrong:2:1: error: unknown type name"),
    ],
)
def test_a_faulty_generator_is_named(make, reference, message):
    files = {"gen.py": "def fails(): return 1 / 0\ndef number(): return 1\ndef wrong(): return '\\nnonsense x;'"}
    files["gen.py"] += "\ndef leaves(): raise SystemExit(0)\ndef circular(): import made"
    with pytest.raises(BuildError, match=message):
        make(files, package="made", sources=[], programs={"a": {"generator": reference}})


def test_a_program_has_its_own_targets_and_target_settings(make):
    programs = {"b": {"targets": ["nvptx:sm_90"], "target": {"nvptx": {"max-registers": 40}}}}
    package = make({"a.cl": FILL, "b.cl": FILL}, defines={"VALUE": 1}, targets=[PTX], programs=programs)
    assert b".maxnreg" not in package.a.fill.binary(PTX)
    assert b".maxnreg 40" in package.b.fill.binary("nvptx:sm_90")
    with pytest.raises(KeyError, match="nvptx:sm_90"):
        package.b.fill.binary(PTX)


def test_a_kernel_must_have_one_signature_wherever_it_can_run(make):
    source = "#ifdef __NVPTX__\nkernel void k(int a) {}\n#else\nkernel void k(float a) {}\n#endif"
    with pytest.raises(BuildError, match=r"(?s)one signature.*int a.*float a"):
        make({"a.cl": source}, targets=[PTX, CPU])


def test_a_run_time_define_that_only_some_archs_read_is_named_with_a_remedy_that_works(make):
    source = "kernel void fill(global int *p) { %s\n#ifdef __NVPTX__\n*p = A;\n#else\n*p = B;\n#endif\n}"
    table = {"targets": [PTX, CPU], "runtime-defines": {"A": "int", "B": "int"}}
    with pytest.raises(BuildError, match=r"(?s)reads the run-time define A; write `\(void\)A;`.*define B;"):
        make({"a.cl": source % ""}, **table)
    assert filled(make({"a.cl": source % "(void)A; (void)B;"}, **table).a.variant(A=3, B=4).fill) == 4

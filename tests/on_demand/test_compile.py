"""`clcbuild.compile`, from text to a result."""

import copy
import os
import pickle
import py_compile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clcbuild
from clcbuild.on_demand import compilers
from support.projects import FILL, PTX, filled, python, write

TWO = "kernel void one(global int *p) { *p = 1; } kernel void two(global int *p) { *p = 2; }"


def built(cache):
    """The endings of the binaries that programs have had built."""
    return sorted(path.suffix for path in cache.rglob("*.*") if path.suffix in (".so", ".ptx", ".hsaco"))


def test_a_kernel_runs_with_the_tables_keys_and_the_wrappers_of_clcbuild():
    text = """kernel void k(global float *out, global const float *in, local float *l, image2d_t image) {
      l[0] = in[2] * N + SHIFT + read_imagef(image, (int2)(1, 0)).x;
      out[0] = l[0];
    }"""
    program = clcbuild.compile(text, defines={"N": np.int64(7)}, options="-w", runtime_defines={"SHIFT": "float"})
    cpu, image = clcbuild.Device("cpu"), clcbuild.Image(np.float32([[0, 100]]))
    out, every_other = cpu.zeros(1), clcbuild.Strided(np.arange(6, dtype=np.float32)[::2])
    program.variant(SHIFT=0.5).k(out, every_other, clcbuild.Local(4), image, global_size=1, device=cpu)
    assert out.get().tolist() == [2 * 7 + 0.5 + 100]
    assert "cpu" in [device.name for device in clcbuild.devices() if device.usable]


def test_a_dtype_stands_for_its_types_name():
    text = "kernel void k(global A *a, global B *b) {}"
    program = clcbuild.compile(text, defines={"A": np.dtype("u2"), "B": np.float32})
    assert [each.element for each in program.k.signature.parameters] == ["ushort", "float"]


def test_only_what_is_launched_is_built_and_a_binary_that_is_lost_is_built_again(own_cache):
    program = clcbuild.compile(TWO)
    assert (list(program), built(own_cache)) == (["one", "two"], [])
    assert (filled(program.two), built(own_cache)) == (2, [".so"])
    assert b".entry two" in program.two.binary(PTX) and built(own_cache) == [".ptx", ".so"]
    for library in own_cache.rglob("*.so"):
        library.unlink()
    assert (filled(program.one), filled(clcbuild.compile(TWO).two)) == (1, 2)


def test_a_long_program_is_linked_and_built_only_as_far_as_it_is_used():
    text = "".join(f"kernel void k{n}(global int *p) {{ *p = {n}; }}" for n in range(9))
    program = clcbuild.compile(f"{text} int nowhere(void); kernel void broken(global int *p) {{ *p = nowhere(); }}")
    assert (len(program), filled(program.k4)) == (10, 4)
    with pytest.raises(clcbuild.BuildError, match="undefined reference to 'nowhere"):
        program.broken  # noqa: B018
    program = clcbuild.compile(text)
    assert [filled(program[name]) for name in program] == list(range(9))


def test_another_process_finds_the_program_without_a_compiler():
    script = f"""if True:
        import sys, clcbuild
        clcbuild.compile({TWO!r}).two(out := bytearray(4), global_size=1)
        print(out[0], *{{"subprocess", "llvmlite", "hashlib", "clcbuild.build"}} & sys.modules.keys())"""
    assert python("-c", script).startswith("2") and python("-c", script) == "2\n"


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("kernel void k(void) {\n  oops; }", {"name": "mine"}, "mine.cl:2:3: error: use of undeclared .*\n.*  oops;"),
        ("int f(void); kernel void k(global int *p) { *p = f(); }", {}, "undefined reference to 'f"),
        (TWO, {"define": {}}, "unknown key 'define'; did you mean 'defines'"),
        (TWO, {"defines": {"N": object()}}, "takes strings, numbers, dtypes, lists and dicts"),
        (TWO, {"targets": "cuda"}, "did you mean 'nvptx'"),
        (TWO, {"files": {"/etc/a.h": ""}}, "must be the relative path of a file"),
    ],
    ids=["syntax", "link", "key", "value", "target", "file"],
)
def test_a_mistake_is_reported_at_once(text, keys, message):
    with pytest.raises(clcbuild.BuildError, match=message):
        clcbuild.compile(text, **keys)


def test_a_warning_is_shown_once_for_each_program(capsys):
    for _ in range(2):
        assert filled(clcbuild.compile("#warning look\n" + FILL, defines={"VALUE": 3}).fill) == 3
        assert capsys.readouterr().err.count("warning: look") == 1


def test_text_is_read_as_a_file_would_be():
    text = '\ufeff// \xe9\r\n#include "sub/a.h"\r\n' + FILL.replace("\n", "\r\n")
    files = {"sub/a.h": '#include "../../b.h"', "../b.h": b"// \xe9\n#define VALUE 4"}
    assert [filled(clcbuild.compile(each, files=files).fill) for each in (text, text.encode())] == [4, 4]


def test_a_program_has_the_headers_that_there_were_when_it_was_compiled(tmp_path):
    programs = []
    for value in (5, 6):
        write(tmp_path, {"value.h": f"#define VALUE {value}"})
        programs.append(clcbuild.compile("#include <value.h>\n" + FILL, include_dirs=tmp_path))
    (tmp_path / "value.h").unlink()
    assert [filled(program.fill) for program in programs] == [5, 6]


def test_kernels_share_their_programs_variables_and_programs_do_not():
    text = "global int count; kernel void add(void) { count++; } kernel void get(global int *p) { *p = count; }"
    first, second = (clcbuild.compile(text, std="CL2.0") for _ in range(2))
    first.add(global_size=1)
    assert (filled(first.get), filled(second.get)) == (1, 0)


def test_a_device_gets_its_own_branch_of_the_source():
    text = """kernel void k(global int *a, global int *b) {
    #ifdef __NVPTX__
      *b = 2;
    #endif
      *a = 1;
    }
    #ifdef __NVPTX__
    kernel void own(global int *p) { asm("mov.u32 %0, 7;" : "=r"(*p)); }
    #endif"""
    program, a, b = clcbuild.compile(text), np.zeros(1, np.int32), np.zeros(1, np.int32)
    program.k(a, bytes(4), global_size=1)
    with pytest.raises(ValueError, match=r"\*b' must be writable"):
        program.k(a, bytes(4), global_size=1, device="emulator:sm_80")
    program.k(a, b, global_size=1, device="emulator:sm_80")
    program.own(a, global_size=1, device="emulator:sm_80")
    assert (a[0], b[0]) == (7, 2)
    with pytest.raises(clcbuild.KernelError):
        program.k(a, b[:0], global_size=1, device="emulator:sm_80")
    with pytest.raises(clcbuild.DeviceError, match="no binary for cpu"):
        program.own(a, global_size=1)


def test_code_with_another_signature_is_refused():
    text = "#ifdef __NVPTX__\n#define T long\n#else\n#define T int\n#endif\nkernel void k(global T *p) { *p = 1; }"
    with pytest.raises(clcbuild.DeviceError, match=r"one signature, but has\n.*int \*p.*\n.*long \*p"):
        clcbuild.compile(text).k.binary(PTX)


def test_no_cubin_is_built_so_no_assembler_is_needed():
    program = clcbuild.compile(TWO, target={"nvptx": {"cubin": ["no arch at all"]}})
    assert b".entry one" in program.one.binary(PTX)


def test_targets_limit_the_devices():
    with pytest.raises(clcbuild.DeviceError, match="no binary for cpu"):
        filled(clcbuild.compile(TWO, targets=[PTX], target={"nvptx": {"line_info": True}}).one)
    with pytest.raises(clcbuild.DeviceError, match="unknown emulator arch 'sm_8'; did you mean"):
        clcbuild.Device("emulator:sm_8")


def test_threads_may_compile_and_launch_at_once():
    shared = clcbuild.compile(FILL, variants={"VALUE": [11, 12]})

    def launch(value):
        return filled(shared.variant(VALUE=value).fill), filled(clcbuild.compile(FILL, defines={"VALUE": value}).fill)

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(launch, [11, 12] * 3)) == [(11, 11), (12, 12)] * 3


def test_a_program_and_its_kernels_can_be_pickled():
    program = clcbuild.compile(FILL, variants={"VALUE": [11, 12]}).variant(VALUE=12)
    assert filled(pickle.loads(pickle.dumps(program.fill))) == filled(copy.deepcopy(program).fill) == 12


def test_the_workers_of_process_pools_compile_what_they_are_sent_and_more(tmp_path):
    script = f"""if True:
        import multiprocessing, os, clcbuild

        def work(kernel):
            own = clcbuild.compile({FILL!r} + f"// {{os.getppid()}}", defines={{"VALUE": 12}})
            kernel(first := bytearray(4), global_size=1)
            own.fill(second := bytearray(4), global_size=1)
            return first[0] + second[0]

        if __name__ == "__main__":
            program = clcbuild.compile({FILL!r} + f"// {{os.getpid()}}", defines={{"VALUE": 11}})
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(*pool.map(work, [program.fill] * 2, 1))
            print(work(program.fill))"""
    write(tmp_path, {"main.py": script})
    assert python("-X", "dev", "main.py", cwd=tmp_path).split() == ["23"] * 5


def test_a_compiler_that_has_ended_is_replaced_and_the_cache_need_not_be_writable(monkeypatch, tmp_path):
    monkeypatch.setenv("CLCBUILD_CACHE_DIR", str(write(tmp_path, {"file": ""}) / "file"))
    program = clcbuild.compile(TWO)
    for compiler in compilers.current().idle:
        compiler.process.kill()
    assert filled(program.one) == 1


def test_a_packages_device_and_arrays_serve_a_compiled_program_and_the_reverse(make):
    package, program = make({"a.cl": FILL}, defines={"VALUE": 3}), clcbuild.compile(TWO)
    theirs, ours = package.Device("cpu").zeros(1, "int32"), clcbuild.Device("cpu").zeros(1, "int32")
    program.two(theirs, global_size=1, device=theirs.device)
    package.a.fill(ours, global_size=1, device=ours.device)
    assert (theirs.get()[0], ours.get()[0]) == (2, 3)


@pytest.mark.parametrize("folder", ["project", "beside"])
def test_a_generators_helper_is_read_again_after_an_edit_within_one_second(tmp_path, monkeypatch, folder):
    generator = f"import helper\ndef text(): return {FILL!r}.replace('VALUE', helper.VALUE)"
    write(tmp_path, {".git/HEAD": "", "project/templates.py": generator, "beside/other.py": ""})
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.syspath_prepend(tmp_path / "beside")
    for value in (1, 2):
        helper = write(tmp_path / folder, {"helper.py": f"VALUE = '{value}'"}) / "helper.py"
        os.utime(helper, (1e9, 1e9))
        if value == 1:
            py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
        assert filled(clcbuild.compile("", generator="templates:text").fill) == value

"""A generated package in a process of its own: what it imports, Ctrl-C, fork, threads and damage."""

import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from support.building import import_package

SOURCE = """
kernel void count(global int *out, int rounds) {
  volatile int steps = 0;
  while (steps < rounds) steps++;
  out[get_global_id(0)] = steps;
}
kernel void count_to(global int *out, global const int *rounds) { count(out, rounds[get_global_id(0)]); }
kernel void talk(global int *out, int rounds) {
  if (!get_global_id(0)) printf("started\\n");
  count(out, rounds);
}
kernel void ramble(void) { for (int i = 0; i < 5000; i++) printf("LONG"); }
kernel void reverse(global int *values, local int *room) {
  room[get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)];
}
""".replace("LONG", "x" * 1000)


@pytest.fixture(scope="module")
def package(build):
    return build.package(SOURCE)


@pytest.fixture
def folder(package, tmp_path):
    return shutil.copytree(Path(package.__file__).parent, tmp_path / "kernels")


def run(folder, script, python=sys.executable):
    """Without site packages, and so with the standard library alone."""
    start = f"import array, os, sys\nsys.path.insert(0, {str(folder.parent)!r})\n"
    command = [python, "-I", "-S", "-B", "-c", start + textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def interpreter(version):
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    for path in [*Path.home().glob(f".pyenv/versions/{version}.*/bin/python"), shutil.which(f"python{version}")]:
        if path and subprocess.run([path, "-c", "import ctypes"], capture_output=True).returncode == 0:
            return str(path)
    return pytest.skip(f"needs Python {version}")


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_the_package_needs_only_the_standard_library_and_writes_nothing(folder, version):
    before = sorted(folder.parent.rglob("*"))
    script = """
        import importlib, pydoc
        from kernels import *
        values = array.array("i", range(4))
        main.reverse(values, Local(16), global_size=4, local_size=4)
        assert devices()[0].usable and "void reverse(" in pydoc.render_doc(main.reverse)
        for name in os.listdir(os.path.join(sys.path[0], "kernels", "_runtime")):
            if not name.startswith(("__", "torch_", "jax_")):  # A framework's are loaded only for its users.
                importlib.import_module("kernels._runtime." + name.removesuffix(".py"))
        print(*values)
    """
    assert run(folder, script, interpreter(version)) == "3 2 1 0"
    assert sorted(folder.parent.rglob("*")) == before


def test_importing_reads_no_program_and_loads_no_driver(folder):
    (folder / "_clcbuild.json").unlink()
    script = "import kernels; print(*sorted(name for name in sys.modules if name.startswith(('kernels', 'ctypes'))))"
    assert run(folder, script) == "kernels kernels._runtime"


@pytest.mark.parametrize(("size", "cheap"), [(4096, 0), (4096, 1024), (1 << 19, 0)])
def test_ctrl_c_stops_a_long_launch_even_after_short_ones_with_the_same_arguments(folder, size, cheap):
    """The larger range is shared between threads from the start, in long spans."""
    script = f"""
        import signal, threading, time
        from kernels import main
        out, rounds = (array.array("i", [0]) * {size} for _ in range(2))
        for _ in range(20):
            main.count_to(out, rounds, global_size=len(out), local_size=16)
        rounds[{cheap}:] = array.array("i", [400_000]) * {size - cheap}

        def interrupt():
            while not out[{cheap}]:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            main.count_to(out, rounds, global_size=len(out), local_size=16)
        except KeyboardInterrupt:
            stopped = out.tobytes()
            time.sleep(0.1)
            assert out.tobytes() == stopped, "a thread was still writing"
            assert out.count(400_000) < 3000, "it ran on"
        main.count(out, 3, global_size=len(out))
        print(set(out))
    """
    assert run(folder, script) == "{3}"


def test_what_a_kernel_printed_before_ctrl_c_is_shown(folder):
    script = """
        import signal, threading, time
        from kernels import main
        out = array.array("i", [0]) * 65536

        def interrupt():
            while not out[0]:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            main.talk(out, 400_000, global_size=len(out), local_size=16)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(folder, script) == "started\nstopped"


def test_megabytes_of_text_are_not_cut_off(package, capsys):
    package.main.ramble(global_size=1)
    assert len(capsys.readouterr().out) == 5_000_000


def test_a_launch_that_turns_out_to_be_long_is_shared_between_threads(folder):
    script = """
        import time
        os.sched_getaffinity = lambda process: range(2)
        from kernels import main
        out, rounds = (array.array("i", [0]) * 2048 for _ in range(2))
        for _ in range(20):
            main.count_to(out, rounds, global_size=len(out), local_size=16)
        rounds[1500:] = array.array("i", range(400_000, 400_548))
        own, everyone = time.thread_time(), time.process_time()
        main.count_to(out, rounds, global_size=len(out), local_size=16)
        print(out == rounds, time.thread_time() - own < 0.9 * (time.process_time() - everyone))
    """
    assert run(folder, script) == "True True"


def test_the_environment_caps_the_threads_in_each_process_of_a_pool(folder):
    script = """
        import threading
        os.sched_getaffinity = lambda process: range(6)
        os.environ.pop("OMP_NUM_THREADS", None)
        from kernels import devices, main

        def threads_used():
            main.count(array.array("i", [0]) * 64, 100_000, global_size=64, local_size=1)
            return threading.active_count()

        print(threads_used(), flush=True)
        for own, shared in (("1", "4"), ("", "3,2"), ("99", ""), ("", "many"), ("0", "")):
            if os.fork():
                os.wait()
                continue
            os.environ.update(CLCBUILD_THREADS=own, OMP_NUM_THREADS=shared)
            try:
                print(threads_used(), flush=True)
            except ValueError as error:
                print(error, flush=True)
            os._exit(0)
    """
    assert run(folder, script).splitlines() == [*"61366", "CLCBUILD_THREADS must be a positive integer, not '0'"]


def test_device_arrays_need_no_numpy_are_copied_by_a_fork_and_may_outlive_the_program(folder):
    script = """
        from kernels import Device, Local, main
        cpu = Device("cpu")
        values, huge = cpu.array(array.array("i", [1, 2, 3])), cpu.empty(1 << 29, "uint8")
        values[:1].fill(7)
        main.reverse(values, Local(12), global_size=3, local_size=3)
        if not os.fork():
            values.fill(0), huge[:1].fill(1)
            os._exit(0)
        os.wait()
        print(*values.get(array.array("i", [0] * 3)), *huge[:1].get(bytearray(1)))
    """
    assert run(folder, script) == "3 2 7 0"


def test_a_forked_child_can_launch_while_the_parent_is_launching(folder):
    script = """
        import threading
        from kernels import main

        def launch(rounds):
            out = array.array("i", [0]) * 4096
            main.count(out, rounds, global_size=len(out))
            return set(out) == {rounds}

        assert launch(500)
        busy = threading.Thread(target=launch, args=(10_000,))
        busy.start()
        if (child := os.fork()) == 0:
            os._exit(0 if launch(600) and launch(700) else 1)
        busy.join()
        print(os.waitpid(child, 0)[1], launch(800))
    """
    assert run(folder, script) == "0 True"


def test_threads_share_a_kernel_from_its_first_use(folder):
    package = import_package(folder)

    def work(number):
        values = np.arange(1 << 14, dtype=np.int32) + number
        expected = values.reshape(-1, 64)[:, ::-1].ravel().copy()
        for _ in range(21):
            package.main.reverse(values, package.Local(256), global_size=values.size, local_size=64)
        return (values == expected).all()

    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(work, range(6)))


@pytest.mark.parametrize("pattern", ["*.so", "program.json", "_clcbuild.json"])
@pytest.mark.parametrize("damage", ["cut", "changed", "missing"])
def test_a_damaged_file_asks_for_a_reinstall(folder, pattern, damage):
    for path in folder.rglob(pattern):
        content = path.read_bytes()
        path.unlink()
        if damage != "missing":
            path.write_bytes(content[: len(content) // 2] if damage == "cut" else content[:-2] + b"\xff\xff")
    with pytest.raises(RuntimeError, match="reinstall the package"):
        import_package(folder).main.count(np.zeros(1, np.int32), 1, global_size=1)

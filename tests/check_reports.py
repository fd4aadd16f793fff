"""Runs the corpus's kernels on made-up arguments in the emulator, and asks Oclgrind about each that is reported.

python tests/check_reports.py                        # every file, on three archs
python tests/check_reports.py bitonic -t sm_80       # the files whose names have that

The arguments break many kernels' assumptions, so there are true reports. The exit status is 1 if Oclgrind finds
nothing at the line of one. Kernels that take images, samplers or structs are left out.
"""

import argparse
import contextlib
import io
import json
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from clcbuild.runtime import abi
from clcbuild_pytest.building import build_files, installed

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from workloads.corpus import ALL_FILES, corpus_folder

_ARCHS = ["sm_80", "gfx90a", "gfx11-generic"]
_OCLGRIND = ["oclgrind", "--data-races", "--uninitialized", "--max-errors", "2000"]
_MOST_SECONDS, _OCLGRINDS_SECONDS = 2, 20
_ELEMENTS, _LOCAL_BYTES, _NUMBER = 1 << 15, 8192, 8


def made_up(parameters, local):
    """Integers are small, since they may be indices or counts."""
    random = np.random.default_rng(0)
    for kind, element, width in parameters:
        dtype = np.dtype(f"={abi.SCALARS.get(element, 'B')}")
        if kind == abi.BUFFER:
            yield (random.uniform(0.1, 1, _ELEMENTS) if dtype.kind == "f" else random.integers(1, 8, _ELEMENTS)).astype(
                dtype
            )
        elif kind == abi.LOCAL:
            yield local(_LOCAL_BYTES)
        else:
            yield dtype.type(_NUMBER) if width == 1 else np.full(width, _NUMBER, dtype)


def sizes(text, signature):
    """The global and the local one. They have two axes if the kernel's own text asks for the second."""
    if signature.required_local_size:
        return [signature.required_local_size] * 2
    body = re.search(rf"(?s)void\s+{signature.name}\s*\(.*?(?:\b_*kernel\b|\Z)", text)
    return [(8, 8)] * 2 if re.search(r"_id\(\s*1", body[0] if body else text) else [(128,), (64,)]


def in_oclgrind(path, name, parameters, total, local):
    """This runs in a process that Oclgrind has started."""
    import pyopencl as cl

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    kernel = cl.Kernel(cl.Program(queue.context, Path(path).read_text()).build(["-w"]), name)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    arguments = [
        cl.Buffer(queue.context, flags, hostbuf=value) if kind == abi.BUFFER else value
        for value, (kind, *_) in zip(made_up(parameters, cl.LocalMemory), parameters, strict=True)
    ]
    kernel(queue, total, local, *arguments).wait()


def oclgrinds_lines(*launch):
    command = [*_OCLGRIND, sys.executable, __file__, "--in-oclgrind", json.dumps(launch)]
    try:
        said = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=_OCLGRINDS_SECONDS
        ).stderr
    except subprocess.TimeoutExpired as stopped:
        said = stopped.stderr or b""
    return set(re.findall(r"At line (\d+)", said.decode(errors="replace")))


@contextlib.contextmanager
def time_limit():
    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def check_file(path, archs, folder):
    """For each kernel that is run, None if it is not reported, and else whether Oclgrind agrees."""
    table = {"sources": [], "programs": {"main": {"sources": [str(path)]}}, "options": ["-w"]}
    package = build_files(Path(folder), {}, installed(), table | {"targets": [f"emulator:{arch}" for arch in archs]})
    for name in package.main:
        kernel, reports = package.main[name], {}
        parameters = [(each.kind, each.element, each.width) for each in kernel.signature.parameters]
        if any(kind not in (abi.BUFFER, abi.LOCAL, abi.NUMBER) for kind, *_ in parameters):
            continue
        total, local = sizes(path.read_text(errors="replace"), kernel.signature)
        for arch in archs:
            try:
                with time_limit(), contextlib.redirect_stdout(io.StringIO()):
                    arguments = made_up(parameters, package.Local)
                    kernel(*arguments, global_size=total, local_size=local, device=f"emulator:{arch}")
            except package.KernelError as error:
                reports[arch] = str(error).replace(f"{corpus_folder()}/", "")
            except TimeoutError:
                print(f"{arch}: {path.name}'s {name} was stopped after {_MOST_SECONDS} s", flush=True)
        lines = oclgrinds_lines(str(path), name, parameters, total, local) if reports else set()
        agreeing = {arch: not lines.isdisjoint(re.findall(r"\.cl:(\d+)", text)) for arch, text in reports.items()}
        for arch, text in reports.items():
            print(f"{arch}, {'as Oclgrind' if agreeing[arch] else 'ALONE'}: {text.splitlines()[0]}", flush=True)
        yield all(agreeing.values()) if reports else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""], help="parts of the files' names")
    parser.add_argument("-t", "--arch", action="append", help="repeatable")
    parser.add_argument("--in-oclgrind", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.in_oclgrind:
        return in_oclgrind(*json.loads(options.in_oclgrind))
    verdicts = []
    for name in (each for each in ALL_FILES if any(part in each for part in options.names)):
        with tempfile.TemporaryDirectory() as folder:
            verdicts += check_file(corpus_folder() / name, options.arch or _ARCHS, folder)
    reported = len(verdicts) - verdicts.count(None)
    print(f"{len(verdicts)} kernels were run, {reported} were reported, and Oclgrind agrees on {verdicts.count(True)}")
    return int(False in verdicts)


if __name__ == "__main__":
    sys.exit(main())

"""The commands and their options."""

import argparse
import os
from collections.abc import Iterator, Sequence

from clcbuild import __version__


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    return _parser().parse_args(list(_attach_options(arguments)))


def _attach_options(arguments: Sequence[str]) -> Iterator[str]:
    """Write clBuildProgram's options as `--options=TEXT`, since argparse would take them for flags of ours."""
    words = iter(arguments)
    for word in words:
        if word == "--":
            yield from (word, *words)
        elif word == "--options" and (text := next(words, None)) is not None:
            yield f"--options={text}"
        elif arguments[0] == "compile" and (word in ("-g", "-w") or word.startswith(("-cl-", "-W"))):
            yield f"--options={word}"
        else:
            yield word


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="clcbuild", description="Compile OpenCL C into a Python package.")
    parser.add_argument("--version", action="version", version=f"clcbuild {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    build = commands.add_parser("build", help="build what [tool.clcbuild] describes")
    build.add_argument("project", nargs="?", default=".", metavar="PROJECT", help="the folder of pyproject.toml")
    build.add_argument("--watch", action="store_true", help="check the inputs on import; the default without -o")

    compile_ = commands.add_parser("compile", help="build .cl files without a project")
    compile_.add_argument("files", nargs="+", metavar="FILE", help="one program each")
    compile_.add_argument("-I", action="append", default=[], dest="include_dirs", metavar="DIR")
    compile_.add_argument("-D", action="append", default=[], dest="defines", metavar="NAME[=VALUE]")
    compile_.add_argument("--std", type=str.upper, help="CL1.0, CL1.1, CL1.2 (the default), CL2.0, CL3.0 or CLC++2021")
    compile_.add_argument("--options", action="append", default=[], help="as clBuildProgram takes them")
    compile_.add_argument("--overrides", action="append", default=[], metavar="DIR", help="replacement built-ins")

    inspect = commands.add_parser("inspect", help="show the kernels and binaries in a wheel or a folder")
    inspect.add_argument("path", metavar="WHEEL|DIR")
    inspect.add_argument("--json", action="store_true")

    commands.add_parser("targets", help="list the targets and their archs")
    builtins = commands.add_parser("builtins", help="show which version of each built-in an arch gets")
    builtins.add_argument("names", nargs="*", metavar="NAME", help="list each overload of these")
    builtins.add_argument("--project", help="count this project's overrides; the default is the current folder's")
    commands.add_parser("cache", help="show or empty the cache").add_argument("action", choices=["info", "clean"])
    commands.add_parser("schema", help="print the JSON schema of [tool.clcbuild]")
    commands.add_parser("cmake-dir", help="print the folder of Clcbuild.cmake")

    for command in (build, compile_, builtins):
        command.add_argument("-t", "--target", action="append", default=[], metavar="SPEC", help="name or name:arch")
    for command in (build, compile_):
        command.add_argument("-o", "--output", metavar="DIR", help="the importable package to write")
        command.add_argument("-j", "--jobs", type=_positive, metavar="N", help="the default is all cores")
        command.add_argument("--emit", choices=["llvm", "asm"], help="print the code")
        command.add_argument("--depfile", metavar="FILE", help="list the inputs for Make, Ninja, CMake or Meson")
        command.add_argument("--timings", action="store_true", help="show where the time went")
        scheduler = os.environ.get("CLCBUILD_SCHEDULER", "")
        command.add_argument("--scheduler", default=scheduler, metavar="ADDRESS", help="run jobs on a Dask cluster")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive integer, not {text!r}")
    return int(text)

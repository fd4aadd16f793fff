"""Times examples/torch_op on the CPU against PyTorch's eager operations and torch.compile, and checks the results.

    python benchmarks/torch_op_speed.py [--one-thread] [--no-compile] [--dtype bfloat16] [NAME...]

Every side allocates its result. "eager" is the formula as models write it, and "built-in" is PyTorch's own function.
"""

import argparse
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cpu_kernels import best_times

EXAMPLE = Path(__file__).parents[1] / "examples" / "torch_op"
SHAPES = ((16, 4096), (512, 1024), (512, 4096), (2048, 4096))
NAMES = ("rms_norm", "softmax")
EPS = 1e-6


def build(folder: str) -> Any:
    project = shutil.copytree(EXAMPLE, Path(folder, "project"))
    command = [sys.executable, "-m", "clcbuild", "build", str(project)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"CLCBUILD_TARGETS": "cpu"})
    sys.path.insert(0, str(project))
    return importlib.import_module("torch_op.torch")


def eager_rms_norm(x: Any, weight: Any) -> Any:
    wide = x.float()
    return (wide * (wide.pow(2).mean(-1, keepdim=True) + EPS).rsqrt()).to(x.dtype) * weight


def eager_softmax(x: Any) -> Any:
    wide = x.float()
    terms = (wide - wide.amax(-1, keepdim=True)).exp()
    return (terms / terms.sum(-1, keepdim=True)).to(x.dtype)


def time_case(
    sides: list[Callable[..., Any]], inputs: list[Any], clock: Callable[[], float], rounds: int
) -> list[float]:
    """The seconds of each side. The first is ours."""
    import torch

    ours, *others = (side(*inputs) for side in sides)
    for theirs in others:
        torch.testing.assert_close(ours, theirs)
    return best_times([lambda side=side: side(*inputs) for side in sides], clock, rounds)  # type: ignore[misc]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=NAMES[:1], help=f"of {NAMES}; default: rms_norm")
    parser.add_argument("--dtype", action="append", help="default: float32 and bfloat16")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which needs a C++ compiler")
    parser.add_argument("--one-thread", action="store_true", help="and CPU time, which suits a busy machine")
    options = parser.parse_args()
    if options.one_thread:
        os.environ["OMP_NUM_THREADS"] = "1"
    import torch

    built_in = {
        "rms_norm": lambda x, weight: torch.nn.functional.rms_norm(x, weight.shape, weight, EPS),
        "softmax": lambda x: x.softmax(-1),
    }
    eager: dict[str, Callable[..., Any]] = {"rms_norm": eager_rms_norm, "softmax": eager_softmax}
    clock = time.process_time if options.one_thread else time.perf_counter
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads; each other side's time over ours\n")
    print(f"{'':34}{'ours, ms':>10}{'eager':>10}{'built-in':>10}{'compiled':>10}")
    with tempfile.TemporaryDirectory() as folder:
        example = build(folder)
        for name in options.names:
            sides = [getattr(example, name), eager[name], built_in[name]]
            sides += [] if options.no_compile else [torch.compile(eager[name], dynamic=True)]
            for dtype in options.dtype or ("float32", "bfloat16"):
                for rows, n in SHAPES:
                    x, weight = (torch.randn(shape, dtype=getattr(torch, dtype)) for shape in ((rows, n), (n,)))
                    ours, *others = time_case(sides, [x, weight] if name == "rms_norm" else [x], clock, options.rounds)
                    ratios = "".join(f"{each / ours:10.2f}" for each in others)
                    print(f"{name:10}{dtype:10}{f'{rows} x {n}':14}{1e3 * ours:10.3f}{ratios}", flush=True)


if __name__ == "__main__":
    main()

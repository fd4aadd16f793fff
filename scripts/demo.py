"""Builds an example's wheel in isolation, installs it in an empty environment, runs it and shows what it holds.

Then the example runs again, with its GPU code in the emulator.

usage: python scripts/demo.py [black_scholes | blobs | matrices]
"""

import os
import sys
import tempfile
from pathlib import Path

from environments import ROOT, python_in, run


def main(example: str = "black_scholes") -> None:
    if not (ROOT / "examples" / example / "src" / example / "__main__.py").exists():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        tools, user = python_in(Path(folder, "tools")), python_in(Path(folder, "user"))
        own, dist = Path(folder, "wheels"), ROOT / "dist"
        print("Building clcbuild's wheel", flush=True)
        run(tools, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", own, ROOT)
        (clcbuild,) = own.glob("*.whl")

        print(f"Building examples/{example} with pip wheel", flush=True)
        source = ROOT / "examples" / example
        run(tools, "-m", "pip", "wheel", "--quiet", "--no-deps", "--find-links", own, "--wheel-dir", dist, source)
        wheel = max(dist.glob(f"{example}-*.whl"), key=lambda path: path.stat().st_mtime)

        print(f"Running dist/{wheel.name} in an environment without clcbuild", flush=True)
        run(user, "-m", "pip", "install", "--quiet", wheel)
        run(user, "-I", "-m", example)

        print("\nThe same kernels' NVIDIA and AMD code, run in the emulator:", flush=True)
        emulated = Path(folder, "emulated")
        os.environ["CLCBUILD_TARGETS"] = "emulator"
        run(tools, "-m", "pip", "wheel", "--quiet", "--no-deps", "--find-links", own, "--wheel-dir", emulated, source)
        run(user, "-m", "pip", "install", "--quiet", "--force-reinstall", "--no-deps", *emulated.glob("*.whl"))
        run(user, "-I", "-m", example)

        print("\nThe wheel holds:", flush=True)
        run(tools, "-m", "pip", "install", "--quiet", "--no-compile", clcbuild)
        run(tools, "-I", "-m", "clcbuild", "inspect", wheel)


if __name__ == "__main__":
    main(*sys.argv[1:2])

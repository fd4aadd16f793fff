"""The long checks run outside the suite, so nothing else would show that one no longer starts."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("script", sorted(Path(__file__).parents[1].glob("check_*.py")), ids=lambda path: path.stem)
def test_it_starts_as_the_docs_say(script):
    result = subprocess.run([sys.executable, script, "--help"], capture_output=True, text=True, check=False)
    assert result.stdout.startswith(f"usage: {script.name}"), result.stderr

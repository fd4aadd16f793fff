"""What several test modules share."""

import sys
from pathlib import Path

# For `workloads`. The long checks run without pytest, which would have put it there.
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

"""What the benchmarks of the whole worker share. They use the tests' servers."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

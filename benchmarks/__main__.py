"""``python -m benchmarks [NAME ...]`` runs the named benchmarks, or all of them."""

import subprocess
import sys
from pathlib import Path

NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem != "common"
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    # A process each, so that none inherits another's threads, caches or memory.
    subprocess.run([sys.executable, "-c", f"import benchmarks.{name} as b; b.main()"], check=True)

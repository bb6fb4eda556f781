"""Print one table from every ``bench_*`` module, or from those named as arguments."""

import importlib
import sys
from pathlib import Path


def main() -> None:
    found = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    print("| Work | Measured | Target | Behind the figure |\n|---|---|---|---|")
    for module in [f"bench_{name}" for name in sys.argv[1:]] or found:
        for row in importlib.import_module(f"benchmarks.{module}").rows():
            ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
            target = row.target if row.met else f"{row.target}, missed"
            print(f"| {row.work} | {ratio} | {target} | {row.detail} |", flush=True)


if __name__ == "__main__":
    main()

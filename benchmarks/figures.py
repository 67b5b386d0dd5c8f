"""The form of a benchmark.

A benchmark is a script in this folder. Its docstring is its title, a blank line, and its method. It has
`def measure() -> list[Figure]` and ends with `if __name__ == "__main__": main(measure)`, or
`main(measure, long=True)` if it takes over a minute. It prints its figures, and with `--save` also stores
them in results/, from which `run_all.py` writes docs/performance.md.
"""

import argparse
import json
import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

RESULTS = Path(__file__).parent / "results"


class Figure(NamedTuple):
    """One row of a table. `met` is computed from the measurement, and is None where there is no target."""

    what: str
    measured: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def verdict(self) -> str:
        return {True: "met", False: "**missed**", None: ""}[self.met]


def main(measure: Callable[[], list[Figure]], long: bool = False) -> None:
    script = sys.modules["__main__"]
    parser = argparse.ArgumentParser(description=script.__doc__)
    parser.add_argument("--save", action="store_true", help="store the figures in results/")
    parser.add_argument("--skip-long", action="store_true", help="do nothing if this takes over a minute")
    options = parser.parse_args()
    if long and options.skip_long:
        return
    figures = [f._replace(met=None if f.met is None else bool(f.met)) for f in measure()]
    for figure in figures:
        print(" | ".join(filter(None, [*figure[:4], figure.verdict])), flush=True)
    if options.save:
        machine = f"{psutil.cpu_count()} {platform.machine()} cores, {platform.system()}"
        stored = {"machine": f"{machine}, Python {platform.python_version()}", "figures": figures}
        RESULTS.mkdir(exist_ok=True)
        (RESULTS / f"{Path(str(script.__file__)).stem}.json").write_text(json.dumps(stored, indent=1) + "\n")

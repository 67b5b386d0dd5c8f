"""Run the benchmarks, one after another, and write docs/performance.md from their stored figures."""

import argparse
import ast
import json
import subprocess
import sys
from pathlib import Path

from figures import RESULTS, Figure

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
HEAD = """\
# Performance

Every measured figure of the project, beside its baseline and its target. `make benchmarks` measures them all
and writes this page; `python benchmarks/run_all.py --skip-long` keeps the stored figures of those that take over
a minute. Baselines run on the same machine as the figure beside them, so trust ratios more than times.
"""


def scripts() -> list[Path]:
    return [file for file in sorted(HERE.glob("*.py")) if "\ndef measure(" in file.read_text("utf-8")]


def section(script: Path) -> str:
    title, _, method = (ast.get_docstring(ast.parse(script.read_text("utf-8"))) or "").partition("\n")
    lines = [f"## {title.rstrip('.')}", "", method.strip(), ""]
    stored = RESULTS / f"{script.stem}.json"
    if not stored.exists():
        return "\n".join(
            [*lines, f"Not measured: `python benchmarks/{script.name}` has no stored figures.", ""]
        )
    result = json.loads(stored.read_text("utf-8"))
    lines += ["| what | measured | baseline | target | |", "| --- | --- | --- | --- | --- |"]
    for figure in (Figure(*row) for row in result["figures"]):
        lines.append(
            "| " + " | ".join(cell.replace("|", "\\|") for cell in (*figure[:4], figure.verdict)) + " |"
        )
    return "\n".join([*lines, "", f"`python benchmarks/{script.name}` on {result['machine']}.", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the scripts whose names start like this")
    parser.add_argument("--skip-long", action="store_true", help="leave out those that take over a minute")
    parser.add_argument("--page-only", action="store_true", help="measure nothing; only write the page")
    options = parser.parse_args()
    failed = []
    for script in scripts():
        if not options.page_only and script.stem.startswith(tuple(options.names) or ""):
            print(f"== {script.name}", flush=True)
            command = [sys.executable, script, "--save", *(["--skip-long"] if options.skip_long else [])]
            if subprocess.run(command, check=False).returncode:
                failed.append(script.name)
    PAGE.write_text("\n".join([HEAD, *map(section, scripts())]), "utf-8")
    if failed:
        sys.exit(f"failed, so their older figures stand: {', '.join(failed)}")


if __name__ == "__main__":
    main()

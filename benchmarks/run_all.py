"""Run the benchmarks, one after another, and write docs/performance.md from their stored figures."""

import argparse
import ast
import json
import re
import subprocess
import sys
from pathlib import Path

from figures import RESULTS, Figure

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
HEAD = """\
# Performance

Every measured figure of the project is on this page. Each rival ran beside us, in the same run on the same machine, so
trust the ratios more than the times. This table has the strongest rival that we know for each job.
A ratio is ours over the rival's, so for a speed higher is better, and for a cost or an error lower is.
The sections after it give the methods, the other figures and every missed target.

| job | loopengine | the rival | its figure |
| --- | --- | --- | --- |"""
COMMANDS = """
`python make.py benchmarks` measures everything and writes this page, which takes several hours.
`python make.py benchmarks --skip-long` keeps the stored figures of those that take over a minute.
"""
SUMMARY = [
    ("Tick lateness (p99) beside a slow brain", "engine_slow_brain", "p99 tick lateness", "no brain at all"),
    ("Cost of a tick of Pong", "engine_overhead", "a Pong tick", "a hand-written loop"),
    ("Pong against `bot`, 300 ms late", "pong_late", "`ppo` with", "the same network, not anticipating"),
    ("Speed of an ASP decision in Tetris", "asp_tetris", "Beside multi-shot clingo", "multi-shot clingo"),
    ("Speed of an unedited ASP program for Tetris", "asp_repeating", "Tetris", "a fresh clingo `Control`"),
    ("Speed of one that is mostly grounding", "asp_foreign", "Sudoku", "a fresh clingo `Control`"),
    ("Tetris lines on 10x10", "tetris_strength", "Lines a game", "the best published weights"),
    ("Tetris placements a second", "envs_steps", "Tetris, placements a second, 256", "EnvPool"),
    ("Cost of an ONNX policy for each of 1,000 elements", "onnx_each", "A tick", "one batched call"),
    ("Cost of a rewindable step of a race", "race_step", "", "pymunk, with no rewinding"),
    (
        "Error in a Pong paddle after a 1 s outage",
        "twin_errors",
        "Error at 1000",
        "the best of five stand-ins",
    ),
    ("Error in a car after a 1 s outage", "twin_race", "Error at 1000", "repeating the last input"),
    (
        "Error of the opponent that a player sees",
        "net_visible_error",
        "Pong: `twin` over `predict`",
        "prediction",
    ),
]
"""For each job: the benchmark, how the name of its row begins, and the rival."""


def scripts() -> list[Path]:
    return [file for file in sorted(HERE.glob("*.py")) if "\ndef measure(" in file.read_text("utf-8")]


def stored(name: str) -> tuple[list[Figure], str]:
    """A benchmark's figures, and the machine that gave them."""
    result = json.loads((RESULTS / f"{name}.json").read_text("utf-8"))
    return [Figure(*row) for row in result["figures"]], result["machine"]


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def summary_row(job: str, name: str, row: str, rival: str) -> str:
    figure = next(one for one in stored(name)[0] if one.what.startswith(row))
    anchor = re.sub(r"[^\w -]", "", described(HERE / f"{name}.py")[0].lower()).replace(" ", "-")
    return table_row(f"[{job}](#{anchor})", figure.measured, rival, figure.baseline or "1x")


def described(script: Path) -> tuple[str, str]:
    """A benchmark's title and method."""
    title, _, method = (ast.get_docstring(ast.parse(script.read_text("utf-8"))) or "").partition("\n")
    return title.rstrip("."), method.strip()


def section(script: Path) -> str:
    title, method = described(script)
    lines = [f"## {title}", "", method, ""]
    if not (RESULTS / f"{script.stem}.json").exists():
        return "\n".join(
            [*lines, f"Not measured: `python benchmarks/{script.name}` has no stored figures.", ""]
        )
    figures, machine = stored(script.stem)
    lines += ["| what | measured | baseline | target | |", "| --- | --- | --- | --- | --- |"]
    lines += [table_row(*figure[:4], figure.verdict) for figure in figures]
    return "\n".join([*lines, "", f"`python benchmarks/{script.name}` on {machine}.", ""])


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
    summary = [summary_row(*job) for job in SUMMARY]
    PAGE.write_text("\n".join([HEAD, *summary, COMMANDS, *map(section, scripts())]), "utf-8")
    if failed:
        sys.exit(f"failed, so their older figures stand: {', '.join(failed)}")


if __name__ == "__main__":
    main()

"""Tables and plots, for the terminal, a CSV file or one self-contained page. Text always stays text."""

import base64
import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.outputs import writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2330; background: #fff; max-width: 64rem;
  margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .4rem }
section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; text-align: right; border-bottom: 1px solid #e1e4ea }
th { border-bottom: 2px solid #b9bfcc }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
img { width: 100% }
pre { background: #f4f5f8; padding: .6rem .8rem; white-space: pre-wrap; overflow-wrap: anywhere }
summary { cursor: pointer; margin-top: .6rem }
.note { color: #5b6475; font-size: .9rem }
"""


class Table(NamedTuple):
    """A table of a report."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""


class Plot(NamedTuple):
    """A figure of a report."""

    title: str
    figure: "Figure"
    note: str = ""


class Listing(NamedTuple):
    """Preformatted text. If `folded`, a click on the title shows it."""

    title: str
    text: str
    folded: bool = False


Section = Table | Plot | Listing | str
"""A part of a page. A plain string is a paragraph."""


def new_figure(width: float = 9, height: float = 3.2) -> "Figure":
    """A figure of that many inches, which needs no display and touches none of pyplot's state."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def plain(label: object) -> str:
    """Escape a label. matplotlib reads `$...$` as a formula, and hides a label that starts with `_`."""
    text = printable(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def encodable(text: str) -> str:
    """Escape what UTF-8 cannot encode, such as the stray bytes of a file name from an old zip archive."""
    return text.encode("utf-8", "backslashreplace").decode()


def print_table(table: Table) -> None:
    """Print a table on standard output."""
    import rich.box
    import rich.console
    import rich.table

    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(table.header):
        grid.add_column(printable(name), justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(printable, row))
    console = rich.console.Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(printable(table.title), style="bold")
    console.print(grid)
    console.print(f"{table.note}\n" if table.note else "", style="dim")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write rows to a CSV file, in which no spreadsheet takes text for a formula."""
    with writing(path), path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def write_html(path: Path, title: str, sections: Iterable[Section]) -> None:
    """Write a page that loads nothing from anywhere, and beside it each plot as `PAGE-NUMBER-TITLE.svg`.

    The SVG files of the page that it replaces are removed.
    """
    earlier = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    for name in re.findall(r'<img data-svg="([\w-]+\.svg)"', earlier):
        path.with_name(name).unlink(missing_ok=True)
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body><h1>{escape(title)}</h1>"
    ]
    numbers = itertools.count(1)
    for section in sections:
        if isinstance(section, str):
            parts.append(f"<p>{escape(section)}</p>")
        elif isinstance(section, Listing):
            heading, text = escape(section.title), f"<pre>{escape(section.text)}</pre>"
            folded = f"<details><summary>{heading}</summary>{text}</details>"
            parts.append(folded if section.folded else f"<section><h2>{heading}</h2>{text}</section>")
        else:
            if isinstance(section, Table):
                rows = [_row("th", section.header), *(_row("td", row) for row in section.rows)]
                body = "<table>\n{}\n</table>".format("\n".join(rows))
            else:
                words = re.findall(r"\w+", f"{path.stem} {next(numbers)} {section.title}".lower(), re.ASCII)
                body = _image(section, path.with_name("-".join(words)[:80] + ".svg"))
            note = f'<p class="note">{escape(section.note)}</p>' if section.note else ""
            parts.append(f"<section><h2>{escape(section.title)}</h2>\n{body}{note}</section>")
    with writing(path):
        path.write_text(encodable("\n".join([*parts, "</body></html>\n"])), encoding="utf-8")


def _image(plot: Plot, svg: Path) -> str:
    """Save the plot as `svg`, and return a tag that holds it as PNG."""
    import matplotlib

    image = io.BytesIO()
    # The salt makes equal plots give equal files.
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": "loopengine"}), writing(svg):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot.figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
        plot.figure.savefig(svg, metadata={"Title": printable(plot.title), "Date": None, "Creator": None})
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<img data-svg="{svg.name}" alt="{escape(plot.title)}" src="{source}">'


def _row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>{}</tr>".format("".join(f"<{tag}>{escape(printable(cell))}</{tag}>" for cell in cells))


def printable(cell: object) -> str:
    return "" if cell is None else "".join(c if c.isprintable() else " " for c in str(cell))


def _inert(cell: object) -> object:
    """Quote text that starts like a formula, which a spreadsheet would run."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell

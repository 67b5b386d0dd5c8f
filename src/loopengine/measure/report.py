"""Tables and plots, for the terminal, a CSV file or one self-contained page. Text always stays text."""

import base64
import csv
import io
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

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
.note { color: #5b6475; font-size: .9rem }
"""


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""


class Plot(NamedTuple):
    title: str
    figure: "Figure"
    note: str = ""


def new_figure(width: float = 9, height: float = 3.2) -> "Figure":
    """A figure of that many inches, which needs no display and touches none of pyplot's state."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def plain(label: object) -> str:
    """A label that matplotlib neither reads as a formula nor, for a leading underscore, leaves out."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def encodable(text: str) -> str:
    """Text that UTF-8 can hold. Some file names cannot, such as those from an old zip archive."""
    return text.encode("utf-8", "backslashreplace").decode()


def print_table(table: Table) -> None:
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
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def write_html(path: Path, title: str, sections: Iterable[Table | Plot | str]) -> None:
    """A page that loads nothing from anywhere. A plain string is a paragraph."""
    head = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body><h1>{escape(title)}</h1>"
    )
    path.write_text("\n".join([head, *map(_section, sections), "</body></html>\n"]), encoding="utf-8")


def _section(section: Table | Plot | str) -> str:
    if isinstance(section, str):
        return f"<p>{escape(section)}</p>"
    if isinstance(section, Table):
        rows = [_row("th", section.header), *(_row("td", row) for row in section.rows)]
        body = "<table>\n{}\n</table>".format("\n".join(rows))
    else:
        image = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            section.figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        body = f'<img alt="{escape(section.title)}" src="{source}">'
    note = f'<p class="note">{escape(section.note)}</p>' if section.note else ""
    return f"<section><h2>{escape(section.title)}</h2>\n{body}{note}</section>"


def _row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>{}</tr>".format("".join(f"<{tag}>{escape(printable(cell))}</{tag}>" for cell in cells))


def printable(cell: object) -> str:
    return "" if cell is None else "".join(c if c.isprintable() else " " for c in str(cell))


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell

"""Draws the window's side panel as a `Picture`, in units of the window's points."""

import functools
import textwrap
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..core.picture import Circle, Color, Picture, Rect, Shape, Text
from ..loop.game_loop import PanelEntry
from .fonts import font_for
from .rasterizer import one_line
from .viewer import FRAME_RATE, Viewer

WIDTH = 300
GOOD, WARNING, ALARM = (88, 214, 141), (245, 190, 80), (255, 107, 107)
MUTED, _BACKGROUND, _CARD, _EDGE = (148, 157, 180), (21, 24, 35), (30, 34, 49), (48, 54, 75)
_LEFT, _RIGHT, _INNER = 20, WIDTH - 20, WIDTH - 40
_GRAPH, _LINE, _HEAD, _GAP = 54, 18, 36, 8
_MOST_LINES = 24
_CAPS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc"}


def draw_panel(viewer: Viewer, height: float) -> Picture:
    """The panel's y runs from 0 at the top to `-height` at the bottom."""
    game_loop, shapes = viewer.game_loop, list[Shape]([Rect(0.5, -height / 2, 1, height, _EDGE)])
    shapes.append(Text(_LEFT, -30, _shorten(viewer.playable.title, 19, _INNER), 19, align="left"))
    late = f"  ·  {game_loop.late_ticks:,} late" if game_loop.late_ticks else ""
    shapes.append(Text(_LEFT, -54, f"{game_loop.ticks:,} ticks{late}", 13, MUTED, align="left"))
    shapes.append(Text(_RIGHT, -54, viewer.speed_label(), 13, WARNING, align="right"))
    # While paused, the cards are longer and the frame times say nothing.
    shapes += () if game_loop.paused else _frames(viewer, -92)
    keys, keys_top = _keys(tuple(viewer.help()), -height)
    top = -72 if game_loop.paused else -114 - _GRAPH - 2 * _GAP
    shapes += _cards(viewer.entries(), top, top - keys_top - _GAP)
    if keys_top < top:
        shapes += keys
    return Picture(WIDTH, height, tuple(shapes), bottom=-height, background=_BACKGROUND)


def _frames(viewer: Viewer, y: float) -> Iterator[Shape]:
    """The frame rate, and a bar for each recent frame's time. The line marks 1/60 s, and the top 3/60 s."""
    times, base = viewer.frame_times, y - 22 - _GRAPH
    yield Text(_LEFT, y, f"{viewer.fps():.0f} fps", 24, align="left")
    yield Text(_RIGHT, y - 3, f"worst frame {max(times, default=0) * 1000:.1f} ms", 13, MUTED, align="right")
    yield Rect(WIDTH / 2, base + _GRAPH / 2, _INNER, _GRAPH, _CARD)
    yield Rect(WIDTH / 2, base + _GRAPH / 6, _INNER, _GRAPH / 3, (38, 72, 68))
    for index, seconds in enumerate(reversed(times)):
        frames = seconds * FRAME_RATE
        high = max(1, round(min(frames, 3) * _GRAPH / 3))
        color = (46, 116, 92) if frames < 1.5 else WARNING if frames < 2.5 else ALARM
        yield Rect(_RIGHT - 1 - 2 * index, base + high / 2, 2, high, color)
    yield Rect(WIDTH / 2, base + _GRAPH / 3 + 0.5, _INNER, 1, GOOD)
    yield Text(_LEFT + 6, base + _GRAPH - 10, "frame time", 11, MUTED, align="left")


def _cards(entries: Sequence[PanelEntry], top: float, room: float) -> Iterator[Shape]:
    """A card for each entry. If room is short, last lines are dropped first, then cards without an alarm."""
    fit = max(0, int(room // (_HEAD + _GAP)))
    hidden = len(entries) - max(0, fit - 1) if len(entries) > fit else 0
    if hidden:
        entries = sorted(entries, key=lambda entry: not entry.alarm)[: len(entries) - hidden]
    texts = [[part for line in entry.lines[:_MOST_LINES] for part in _wrap(line)] for entry in entries]
    spare, most = room - (len(entries) + bool(hidden)) * (_HEAD + _GAP), _MOST_LINES
    while most and sum(min(most, len(lines)) for lines in texts) * _LINE > spare:
        most -= 1
    for entry, lines in zip(entries, texts, strict=True):
        high, y = _HEAD + min(most, len(lines)) * _LINE, top - _HEAD / 2
        color: Color = ALARM if entry.alarm else GOOD
        state = _shorten(entry.state, 13, _INNER / 2.5)
        title = _shorten(entry.title, 14, _INNER - 48 - _width(state, 13))
        yield Rect(WIDTH / 2, top - high / 2, _INNER, high, _CARD)
        yield Circle(_LEFT + 15, y, 4, color)
        yield Text(_LEFT + 27, y, title, 14, align="left")
        yield Text(_RIGHT - 11, y, state, 13, color, align="right")
        for row, line in enumerate(lines[:most], 1):
            yield Text(_LEFT + 11, y - 3 - row * _LINE, line, 13, MUTED, align="left")
        top -= high + _GAP
    if hidden and fit:
        yield Text(_LEFT, top - _LINE / 2, f"and {hidden} more", 13, MUTED, align="left")


@functools.lru_cache(maxsize=4)
def _keys(rows: tuple[tuple[str, str], ...], bottom: float) -> tuple[list[Shape], float]:
    """The key help, wrapped like text and aligned to `bottom`, and the y of its top edge."""
    shapes: list[Shape] = []
    x, y = float(_LEFT), 0.0
    for keys, label in rows:
        names = [_CAPS.get(key, key) for key in keys.split()[:6]]
        caps = [max(20, round(_width(name, 12)) + 12) for name in names]
        reach = sum(caps) + 3 * len(caps) + 3
        label = _shorten(label, 12, _INNER - reach)
        if x > _LEFT and x + reach + _width(label, 12) > _RIGHT:
            x, y = _LEFT, y - 25
        for name, cap in zip(names, caps, strict=True):
            shapes += Rect(x + cap / 2, y, cap, 18, _EDGE), Text(x + cap / 2, y, name, 12)
            x += cap + 3
        shapes.append(Text(x + 3, y, label, 12, MUTED, align="left"))
        x += round(_width(label, 12)) + 17
    lift = bottom + 26 - y
    return [replace(shape, y=shape.y + lift) for shape in shapes], lift + 12


@functools.lru_cache(maxsize=256)
def _wrap(line: str) -> list[str]:
    line, room = one_line(line), _INNER - 20
    if (wide := _width(line, 13)) <= room:
        return [line]
    return [
        _shorten(part, 13, room) for part in textwrap.wrap(line, max(1, int(len(line) * room / wide) - 2))
    ]


@functools.lru_cache(maxsize=256)
def _shorten(text: str, size: int, room: float) -> str:
    text = one_line(text)
    if (wide := _width(text, size)) <= room:
        return text
    return text[: max(0, int(len(text) * room / wide) - 2)] + "…"


@functools.lru_cache(maxsize=256)
def _width(text: str, size: int) -> float:
    return font_for(text, size, False).getlength(text)

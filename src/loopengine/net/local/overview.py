"""The server's world beside each client's."""

import math
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ...core.picture import Color, Inset, Picture, Polygon, Rect, Shape, Sprite, Text
from ...loop.game_loop import Control, PanelEntry
from ..client.client import Client
from ..client.dashboard import LinkControls, link_entry
from ..client.presenting import FinalScoreView, Presenter
from ..server.room import Room

_LABEL: Color = (148, 157, 180)
_TRUE: Color = (88, 214, 141)
_GAP = 0.03
_CAPTION = 0.09
"""The space between pictures and above each, as shares of a picture's width and height."""


class Overview:
    def __init__(
        self, room: Room, clients: Mapping[str, Client], presenters: Mapping[str, Presenter]
    ) -> None:
        self._room, self._clients, self._view = room, clients, FinalScoreView()
        self._presenters = presenters
        self._controls = LinkControls(list(clients.values()))

    def controls(self) -> Mapping[str, Control]:
        return self._controls.controls()

    def panel(self) -> Sequence[PanelEntry]:
        entries = []
        for slot, client in self._clients.items():
            seen = self._room.players[slot].evidence
            counts = f"{seen.rewound} rewound, {seen.substituted} substituted"
            entries.append(link_entry(client, self._stand_in(slot), [counts]))
        return [*entries, *self._room.engine.panel()]

    def draw(self) -> Picture:
        room, presenters = self._room, self._presenters
        panes = [(f"{slot}'s client", presenter.draw()) for slot, presenter in presenters.items()]
        picture, caption = self._view.draw(room.engine, room.final), "server"
        if absent := {slot: who for slot in presenters if (who := self._stand_in(slot))}:
            ghosts = [ghost for slot in absent for ghost in self._ghosts(slot)]
            picture = replace(picture, shapes=(*picture.shapes, *ghosts))
            caption += ": " + ", ".join(f"{who} plays {slot}" for slot, who in absent.items())
            caption += " (outline: the player)" if ghosts else ""
        return side_by_side([(caption, picture), *panes])

    def _ghosts(self, slot: str) -> Iterator[Shape]:
        """Outlines of where a player has itself on the server's tick."""
        for key, shape in self._presenters[slot].shapes_at(self._room.live.tick, {slot}).items():
            if type(shape) is Rect and len(shape.color) == 3:
                yield replace(shape, color=_TRUE, style="outline", key=("true", key))
            elif isinstance(shape, Sprite | Polygon) and len(shape.color) == 3:
                yield replace(shape, color=(*_TRUE, 130), key=("true", key))

    def _stand_in(self, slot: str) -> str | None:
        player = self._room.players[slot]
        return player.stand_in if player.evidence.origin == "substituted" else None


def side_by_side(panes: Sequence[tuple[str, Picture]]) -> Picture:
    """Captioned pictures in the grid that fills a wide window best. A short row is the first, and centred.

    Only the first picture is heard.
    """
    width = max(picture.width for _, picture in panes)
    height = max(picture.height for _, picture in panes)
    across, down = width * (1 + _GAP), height * (1 + _CAPTION)
    count = len(panes)
    columns = min(range(1, count + 1), key=lambda n: max(n * across / 1.36, math.ceil(count / n) * down))
    rows, short = math.ceil(count / columns), -count % columns
    shapes: list[Shape] = []
    insets: list[Inset] = []
    for index, (caption, picture) in enumerate(panes):
        row, column = divmod(index + (short if index >= columns - short else 0), columns)
        x, y = (column + 0.5 + (short / 2 if row == 0 else 0)) * across, (rows - 1 - row) * down + height / 2
        shapes.append(Text(x, y + height * (1 + _CAPTION) / 2, caption, height * _CAPTION * 0.6, _LABEL))
        insets.append(Inset(x, y, picture.width, picture.height, picture))
    whole = Picture(
        columns * across, rows * down, tuple(shapes), background=(21, 24, 35), insets=tuple(insets)
    )
    return replace(whole, sounds=panes[0][1].sounds, assets=panes[0][1].assets)

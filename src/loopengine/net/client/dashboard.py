"""A client's link in a view's panel, and the keys that make it worse."""

import functools
from collections.abc import Iterable, Sequence

from ...loop.game_loop import Control, PanelEntry
from .client import Client
from .link import Link

_STEPS: dict[str, tuple[str, str, Sequence[float]]] = {
    "1": ("delay", "delay_ms", (0, 20, 40, 75, 150, 300)),
    "2": ("jitter", "jitter_ms", (0, 10, 30, 60)),
    "3": ("loss", "loss", (0, 0.02, 0.1, 0.2, 0.5)),
    "4": ("bursts", "burst", (1, 5, 15)),
    "5": ("duplicates", "duplicate", (0, 0.1, 0.5)),
    "6": ("reorder", "reorder", (0, 0.1, 0.5)),
}
_DIRECTIONS = (("up", "down"), ("up",), ("down",))


class LinkControls:
    """The keys act on the chosen clients and directions: at first, on all."""

    def __init__(self, clients: Sequence[Client]) -> None:
        self._choices = [clients, *([client] for client in clients if len(clients) > 1)]
        self._chosen = self._direction = 0

    def controls(self) -> dict[str, Control]:
        controls = {key: Control(step[0], functools.partial(self._step, key)) for key, step in _STEPS.items()}
        controls["0"] = Control("cut the link", self._cut)
        controls["8"] = Control(" and ".join(_DIRECTIONS[self._direction]), self._turn)
        if len(self._choices) > 1:
            whose = self._choices[self._chosen][0].slot if self._chosen else "all clients"
            controls["9"] = Control(whose, self._choose)
        return controls

    def _links(self) -> list[Link]:
        clients, directions = self._choices[self._chosen], _DIRECTIONS[self._direction]
        return [getattr(client.connection, direction) for client in clients for direction in directions]

    def _step(self, key: str) -> None:
        _, name, values = _STEPS[key]
        links = self._links()
        value = next((value for value in values if value > getattr(links[0].settings, name)), values[0])
        for link in links:
            link.settings = link.settings.model_copy(update={name: value})

    def _cut(self) -> None:
        cut = not all(link.cut for link in self._links())
        for link in self._links():
            link.cut = cut

    def _turn(self) -> None:
        self._direction = (self._direction + 1) % len(_DIRECTIONS)

    def _choose(self) -> None:
        self._chosen = (self._chosen + 1) % len(self._choices)


def link_entry(client: Client, stand_in: str | None, more: Iterable[str] = ()) -> PanelEntry:
    """`stand_in` is who plays for this client on the server, if anyone does."""
    connection, newest = client.connection, client.newest
    up, down = _simulated(connection.up), _simulated(connection.down)
    lines = [
        f"round trip {(connection.round_trip or 0) * 1000:.0f} ms, {client.corrections} corrections",
        f"loss {newest.loss if newest else 0}% up, {connection.channel.loss if connection.channel else 0}% down",
        *more,
        *([f"link: {up}"] if up == down else [f"up: {up}", f"down: {down}"]),
    ]
    state = "playing" if client.playing else "waiting"
    return PanelEntry(client.slot, f"{stand_in} stands in" if stand_in else state, lines, bool(stand_in))


def _simulated(link: Link) -> str:
    settings = link.settings
    parts = (
        (settings.delay_ms or settings.jitter_ms, f"{settings.delay_ms:g} ± {settings.jitter_ms:g} ms"),
        (settings.loss, f"{settings.loss:.0%} lost"),
        (settings.burst > 1, f"bursts of {settings.burst:g}"),
        (settings.duplicate, f"{settings.duplicate:.0%} twice"),
        (settings.reorder, f"{settings.reorder:.0%} reordered"),
        (settings.outages, "outages"),
        (settings.trace, settings.trace.name if settings.trace else ""),
    )
    return "cut" if link.cut else ", ".join(text for shown, text in parts if shown) or "clean"

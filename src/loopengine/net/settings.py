"""The `net:` section of a scene."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ..core.settings import Settings

_Share = Annotated[float, Field(ge=0, le=1)]
_Ms = Annotated[float, Field(ge=0, le=1000)]


class Outage(Settings):
    """A time in which every packet is lost, counted from the start of the match."""

    at_ms: Annotated[float, Field(ge=0)]
    for_ms: Annotated[float, Field(ge=0)]
    every_ms: Annotated[float, Field(gt=0)] | None = None

    def covers(self, ms: float) -> bool:
        since = ms - self.at_ms
        return since >= 0 and (since % self.every_ms if self.every_ms else since) < self.for_ms


class LinkSettings(Settings):
    """What is done to the packets of one direction."""

    delay_ms: _Ms = 0
    jitter_ms: _Ms = 0
    """Each packet's delay varies evenly by up to this much either way."""
    loss: _Share = 0
    burst: Annotated[float, Field(ge=1, le=1000)] = 1
    """The mean length of a run of lost packets. At 1, losses are independent."""
    duplicate: _Share = 0
    reorder: _Share = 0
    """The share of packets that are held back for 50 ms, so that later ones overtake them."""
    outages: tuple[Outage, ...] = ()
    trace: Path | None = None
    """The output of `ping`, a Mahimahi trace or a CSV file. Its delay and loss add to those of the other keys."""


class Misbehaviour(Settings):
    """Ways for a client to cheat, for trying a server's defences."""

    clock: Annotated[float, Field(ge=0.1, le=10)] = 1
    """The rate of the client's clock."""
    writes: dict[str, Any] = {}  # noqa: RUF012
    """Values by path that are added to the client's input unchecked."""
    ahead_ticks: Annotated[int, Field(ge=0, le=2**31)] = 0
    """The client also sends its inputs for this many ticks later."""
    every: Annotated[int, Field(ge=1)] = 1
    """Ticks from one use of `writes` and `ahead_ticks` to the next."""
    after_ms: Annotated[float, Field(ge=0)] = 0


class Links(Settings):
    """The link simulator's settings for both directions."""

    link: LinkSettings = Field(default_factory=LinkSettings)
    """Both directions."""
    up: LinkSettings = Field(default_factory=LinkSettings)
    """Client to server. It overrides the keys of `link` that it sets."""
    down: LinkSettings = Field(default_factory=LinkSettings)


class ClientSettings(Links):
    misbehave: Misbehaviour | None = None


class NetSettings(Links):
    players: tuple[str, ...] | None = None
    """The slots that clients fill. By default, all that have actuators and no `each`."""
    rewind_ms: _Ms = 200
    """How late an input may come and still be applied at its own tick."""
    lead_ms: _Ms = 30
    """How much earlier than needed a client tries to deliver its inputs."""
    smoothing_ms: _Ms = 100
    """The time in which a correction fades to a third on a client's screen."""
    opponent: Literal["interpolate", "predict", "twin"] = "interpolate"
    """Draw other players where they last were, as if they held their keys, or where their fallbacks expect them."""
    timeout_s: Annotated[float, Field(ge=0.5, le=3600)] = 5
    """The silence after which a client gives its server up."""
    abandon_s: Annotated[float, Field(ge=0, le=86_400)] = 30
    """How long a match goes on with none of its players."""
    kick: bool = False
    """Drop the players that an observer names under `kick` in its findings."""
    clients: dict[str, ClientSettings] = {}  # noqa: RUF012
    """By slot, what differs for one client."""

    def link_of(self, slot: str, direction: Literal["up", "down"]) -> LinkSettings:
        keys: dict[str, Any] = {}
        for links in filter(None, (self, self.clients.get(slot))):
            for layer in (links.link, getattr(links, direction)):
                keys |= {key: getattr(layer, key) for key in layer.model_fields_set}
        return LinkSettings(**keys)

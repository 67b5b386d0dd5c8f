"""The messages inside sealed packets. docs/protocol.md tells how they are used."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from ...core.actuators import ValidatedDecision
from ...core.errors import InputError
from ...core.game import Game
from ...core.state.decisions import decision_from_data, decision_to_data
from ...loop.world import Decisions

Address = tuple[Any, ...]

MAX_PACKET = 1200
"""The most bytes in a client's datagram. A server's is larger only if two round trips' decisions need more."""
UDP_HEADERS = 28
MAX_DATAGRAM = 60_000
MAX_PAYLOAD = 1100
"""The bytes of a packet that are left for inputs, entries or a fragment."""
MAX_INPUTS = 64
MAX_HELD = 32
"""The most actuators that are restored when a player takes over from the fallback."""
MAX_AHEAD = 3.0
"""Seconds by which an input may be ahead of the server."""
MAX_FRAGMENTS_WANTED = 32
DROPPED_AFTER = 1.5
"""Seconds of silence after which a player counts as dropped."""

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**48)]
_Tick = Annotated[int, msgspec.Meta(gt=-(2**48), lt=2**48)]
_Text = Annotated[str, msgspec.Meta(max_length=500)]
_ALWAYS_PLAIN = frozenset({float, bool, type(None)})
Writes = dict[int | str, Any]
UNCOVERED = ValidatedDecision({}, stand_in=True)
"""From a server, a stand-in that writes nothing. From a client, that its brain has failed or is late."""


class Message(msgspec.Struct, array_like=True, gc=False):
    """msgspec skips items past the last field, so a last field with a default needs no new version."""


class Join(Message, tag=0):
    """Asks for a seat. None means any room, or any slot."""

    room: _Count | None = None
    slot: _Text | None = None
    brain: _Text | None = None
    """The name of the brain that the client has chosen, for the recording."""


class FragmentRequest(Message, tag=1):
    """Asks for fragments of a transfer; an empty list asks for the first ones. Transfer 0 is the `Welcome`."""

    transfer: _Count
    fragments: Annotated[list[_Count], msgspec.Meta(max_length=MAX_FRAGMENTS_WANTED)]


class Inputs(Message, tag=2):
    """A client's unacknowledged inputs, and how much it knows of the server's decisions."""

    stamp: _Count
    """The client's milliseconds since the handshake."""
    seen: _Count
    """The `clock` of the newest update that the client has used."""
    final: _Count
    end: _Count
    """The client has the decisions of all ticks before `end`, and knows those before `final` to be final."""
    first: _Count
    held: Writes
    """The values of the client's actuators before tick `first`."""
    inputs: Annotated[list[Any], msgspec.Meta(max_length=MAX_INPUTS)]
    """For each tick from `first` on, a decision or None."""


class Leave(Message, tag=3):
    """Gives up the seat."""

    pass


class Fragment(Message, tag=4):
    """Part `index` of the `count` parts of a transfer."""

    transfer: _Count
    index: _Count
    count: _Count
    data: bytes


class MatchEnd(Message):
    """How a match ended."""

    ticks: _Count
    checksum: _Text
    """Empty if the match broke off in the middle of a tick."""
    result: dict[str, Any]
    """Empty if it does not fit a packet. A client that is in step has it anyway."""
    ended: _Text


class Update(Message, tag=5):
    """The server's decisions that a client lacks, with acknowledgements and timing."""

    clock: _Count
    """How many ticks the server has run, in all."""
    head: _Tick | None
    """How many ticks of the match are due: below 0 in the countdown, and None while players are missing."""
    final: _Count
    since: _Count | None
    """The tick of the first entry, or None if the client is too far behind and must fetch the state."""
    entries: list[Any]
    """For each tick, its decisions by slot."""
    acked: _Count
    """The first tick for which the server still takes this client's input."""
    echo: _Count
    held_ms: _Count
    waited: _Count
    """The newest `stamp`, and the milliseconds and ticks since it arrived."""
    loss: _Count
    """The percentage of the client's recent packets that did not arrive."""
    check: tuple[_Count, _Text] | None
    """A final tick, and the world's checksum before it."""
    ending: MatchEnd | None


class Disconnect(Message, tag=6):
    """Refuses a client, or sends it away."""

    reason: _Text
    patience: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.0
    """The client should keep asking for this many seconds from its first refusal."""


class Welcome(Message):
    """A client's seat, and the scene as data."""

    room: _Count
    slot: str
    names: list[str]
    scene: dict[str, Any]
    title: _Text
    game: _Text
    """The name of the game's class."""
    preset: _Text | None
    """The label of the slot's brain, if that is made of files and so is not in `scene`."""
    players: list[str]
    order: list[str]
    """All slots, in scene order."""
    actuators: list[str]
    pulses: list[str]
    """The paths of all slots' pulse actuators, which a prediction must release."""


class WorldState(Message):
    """A room's final world, which every transfer but the first holds."""

    tick: _Count
    world: Any
    """As `World.to_data` gives it."""


encode = msgspec.msgpack.Encoder().encode
from_client = msgspec.msgpack.Decoder(Join | FragmentRequest | Inputs | Leave).decode
from_server = msgspec.msgpack.Decoder(Fragment | Update | Disconnect).decode
MALFORMED = (msgspec.DecodeError, RecursionError, ValueError, TypeError, OverflowError)
"""What decoding raises."""


class NameTable:
    """Packs and unpacks decisions. Slots and paths travel as their indexes in a list that both sides have."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._names: dict[Any, str] = dict(enumerate(names))
        self._numbers = {name: number for number, name in enumerate(names)}

    def pack(self, decision: ValidatedDecision) -> list[Any]:
        if decision.plan is None and not decision.restart and _are_own_data(decision.set):
            writes = self._numbered(decision.set)
            return [writes, None, False, True] if decision.stand_in else [writes]
        data = decision_to_data(decision)
        data[0] = self._numbered(data[0])
        return data

    def unpack(self, data: Any, game: Game) -> ValidatedDecision:
        """A decision from untrusted data, or InputError."""
        if type(data) is not list or not data or type(data[0]) is not dict:
            raise InputError("this is no decision")
        writes: dict[Any, Any] = {self._names.get(path, path): value for path, value in data[0].items()}
        if len(data) == 1 and _are_own_data(writes):
            return ValidatedDecision(writes)
        return decision_from_data([writes, *data[1:]], game)

    def pack_all(self, decisions: Decisions) -> dict[int | str, Any]:
        return {self._numbers.get(slot, slot): self.pack(one) for slot, one in decisions.items()}

    def unpack_all(self, entry: Any, game: Game) -> dict[str, ValidatedDecision]:
        if type(entry) is not dict:
            raise InputError("these are no decisions")
        return {self._names.get(slot) or str(slot): self.unpack(data, game) for slot, data in entry.items()}

    def _numbered(self, writes: dict[str, Any]) -> Writes:
        numbers = self._numbers
        return {numbers.get(path, path): value for path, value in writes.items()}


def _are_own_data(writes: dict[Any, Any]) -> bool:
    """Whether these writes are the same as plain data, as most players' are. They then need no conversion."""
    for path, value in writes.items():
        kind = type(value)
        if type(path) is not str or not (
            kind in _ALWAYS_PLAIN or (kind is int and -(2**63) <= value < 2**63)
        ):
            return False
    return True


def is_check_tick(tick: int, room: int, second: int) -> bool:
    """Whether both sides take a checksum before this tick: once a second, with rooms taking turns."""
    return (tick + room) % second == 1


def in_order(decisions: Decisions, order: Sequence[str]) -> dict[str, ValidatedDecision]:
    """The decisions by their slots' places in the scene. An element of a slot is named `slot.key`."""
    rank = {slot: place for place, slot in enumerate(order)}
    return dict(sorted(decisions.items(), key=lambda entry: rank.get(entry[0].partition(".")[0], 0)))

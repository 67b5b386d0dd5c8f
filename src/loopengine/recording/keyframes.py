"""A world as a keyframe, and back. A keyframe is used only once the world that it gives has been verified."""

import math
from zlib import crc32

import msgspec

from ..core.errors import InputError
from ..core.snapshots import beside_state
from ..core.state import canonical, hidden_state
from ..core.state.packing import pack
from ..loop.world import World
from .fingerprints import BYTES_AN_OBJECT
from .format import MAX_CHAPTER_BYTES, NO_KEYFRAME, Keyframe, Recording
from .hazards import replay_hazards

_encode = msgspec.msgpack.Encoder().encode


def result_digest(world: World) -> int | None:
    """A digest of the game's result, which may depend on more than the checksum covers. None if it has none."""
    try:
        return crc32(msgspec.json.encode(world.result(), order="sorted"))
    except Exception:
        return None


def keyframe_objects(world: World) -> float:
    """The size in objects of what a keyframe holds besides the state. Infinite if no keyframe can hold it all."""
    if not _is_data(world):
        return math.inf
    form, objects = canonical([*world.game_data.attributes().values()])
    return objects + len(pack(form)[1]) // BYTES_AN_OBJECT


def keyframe_of(world: World, checksum: str) -> Keyframe:
    """NO_KEYFRAME for a world that data cannot hold, or that would leave its chapter no room."""
    try:
        data = None if world.game_data.opaque() else _encode(world.to_data())
    except InputError:
        data = None
    if data is None or len(data) >= MAX_CHAPTER_BYTES // 2:
        return NO_KEYFRAME
    return Keyframe(checksum, msgspec.Raw(data), result=result_digest(world))


def _has_whole_keyframes(world: World, recording: Recording) -> bool:
    """Before version 3, a keyframe was written even for a game that keeps more than its state."""
    return recording.version >= 3 or not (
        beside_state(world.game) or world.global_random.used or replay_hazards(world)
    )


def load_keyframe(world: World, recording: Recording, keyframe: Keyframe, tick: int) -> bool:
    """Whether the world is now the recorded one at `tick`. If not, the world must be reset."""
    if not _has_whole_keyframes(world, recording):
        return False
    data = recording.decode(keyframe.world, object)
    if recording.version < 3:
        data = {"state": data, "plans": recording.decode(keyframe.plans, object)}
    try:
        world.load_data(data, tick)
        same = world.checksum() == keyframe.checksum and keyframe.result in (None, result_digest(world))
    except (InputError, AttributeError, LookupError, TypeError, ValueError):
        return False
    return same and _is_data(world)


def _is_data(world: World) -> bool:
    return not world.game_data.opaque() and not hidden_state(world.game.state)

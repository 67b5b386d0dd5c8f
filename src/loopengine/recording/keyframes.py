"""A world as a keyframe, and back."""

import msgspec

from ..core.errors import LoopError
from ..core.state import from_data, to_data
from ..core.state.decisions import plans_from_data, plans_to_data
from ..loop.world import World
from .format import MAX_CHAPTER_BYTES, NO_KEYFRAME, Keyframe, Recording


def keyframe_of(world: World, checksum: str) -> Keyframe:
    """NO_KEYFRAME for a state that would leave its chapter no room."""
    state, plans = (
        msgspec.Raw(msgspec.msgpack.encode(data))
        for data in (to_data(world.game.state), plans_to_data(world.plans.running))
    )
    return Keyframe(checksum, state, plans) if len(state) < MAX_CHAPTER_BYTES // 2 else NO_KEYFRAME


def load_keyframe(world: World, recording: Recording, keyframe: Keyframe, tick: int) -> bool:
    """False, with the world as it was, for a state that data cannot rebuild exactly."""
    before = world.snapshot()
    try:
        state = from_data(recording.decode(keyframe.state, object), world.game.state)
        plans = plans_from_data(recording.decode(keyframe.plans, object), world.game)
        world.game.state = state
        # A game may rebuild its caches in `restore`.
        over = None if before.over is None else False
        world.restore(world.snapshot()._replace(tick=tick, plans=plans, over=over))
        if world.checksum() == keyframe.checksum:
            return True
    except (LoopError, AttributeError, LookupError, TypeError, ValueError):
        pass
    world.restore(before)
    return False

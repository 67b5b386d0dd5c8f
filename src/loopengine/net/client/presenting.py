"""What a player sees: predicted shapes, others interpolated, corrections smoothed, and only final scores."""

import math
from collections import deque
from collections.abc import Collection, Hashable

from msgspec.structs import replace

from ...core.picture import Line, Picture, Shape, Text
from ...loop.engine import Engine
from ...loop.world import World
from ...scene.building import build_world
from ..protocol.wire import MAX_AHEAD
from .client import Client
from .prediction import Prediction

MAX_GLIDE = 0.3
"""A correction of more than this share of the picture's size is shown as the jump that it is."""
_CAMERA = object()
"""The key under which the camera is smoothed like a shape."""


def _places(picture: Picture) -> dict[Hashable, tuple[float, float]]:
    places: dict[Hashable, tuple[float, float]] = {_CAMERA: (picture.left, picture.bottom)}
    return places | {shape.key: (shape.x, shape.y) for shape in picture.shapes if shape.key is not None}


def _owner(shape: Shape) -> str | None:
    """The slot that a shape belongs to, if its key is `slot`, `slot.anything` or `(slot, anything)`."""
    key = shape.key[0] if type(shape.key) is tuple and shape.key else shape.key
    return key.partition(".")[0] if type(key) is str else None


def moved(shape: Shape, x: float, y: float) -> Shape:
    if isinstance(shape, Line):
        shape = replace(shape, to_x=shape.to_x + x, to_y=shape.to_y + y)
    return replace(shape, x=shape.x + x, y=shape.y + y)


class FinalScoreView:
    """Draws a world that may yet be rewound. A goal or the game's end shows only once it is final."""

    def __init__(self) -> None:
        self._last: Picture | None = None

    def draw(self, engine: Engine, final: World) -> Picture:
        world = engine.world
        if final.over or (world.over and self._last is None):
            return final.draw()
        if world.over and self._last:
            return self._last
        picture = engine.draw()
        texts = [shape for shape in picture.shapes if type(shape) is Text]
        # A picture that is all text has no other way to show the player's own moves.
        if 0 < len(texts) < len(picture.shapes) and world.result() != final.result():
            others = (shape for shape in picture.shapes if type(shape) is not Text)
            settled = (shape for shape in final.draw().shapes if type(shape) is Text)
            picture = replace(picture, shapes=(*others, *settled))
        if picture.hud and world.result() != final.result():
            figures = (shape for shape in picture.hud if type(shape) is not Text)
            picture = replace(
                picture, hud=(*figures, *(one for one in final.draw().hud if type(one) is Text))
            )
        self._last = picture
        return picture


class Presenter:
    """Draws one client's picture, with other players interpolated and corrections smoothed."""

    def __init__(self, client: Client) -> None:
        self._client, self._view = client, FinalScoreView()
        self._scratch = build_world(client.scene)
        rate, smoothing = client.scene.tick_rate, client.net.smoothing_ms
        self._fade = math.exp(-1000 / rate / smoothing) if smoothing else 0.0
        self._offsets: dict[Hashable, tuple[float, float]] = {}
        self._gaps: deque[int] = deque(maxlen=math.ceil(rate))
        self._tick = self._shown = 0
        self._before: dict[Hashable, tuple[float, float]] = {}
        client.correction_listeners.append(self)

    def draw(self) -> Picture:
        if (prediction := self._client.prediction) is None:
            return self._client.engine.world.draw()
        self._catch_up(prediction)
        picture, offsets = self._compose(prediction), self._offsets
        if not offsets or prediction.final.over:
            return picture
        shapes = (
            moved(shape, *offsets[shape.key]) if shape.key in offsets else shape for shape in picture.shapes
        )
        across, up = offsets.get(_CAMERA, (0.0, 0.0))
        return replace(picture, shapes=tuple(shapes), left=picture.left + across, bottom=picture.bottom + up)

    def shapes_at(self, tick: int, owners: Collection[str]) -> dict[Hashable, Shape]:
        """By key, the shapes of some slots as this client had them before a recent tick."""
        prediction = self._client.prediction
        if not (owners and prediction and prediction.past and tick in prediction.past):
            return {}
        self._scratch.restore(prediction.past[tick])
        return {shape.key: shape for shape in self._scratch.draw().shapes if _owner(shape) in owners}

    def _catch_up(self, prediction: Prediction) -> None:
        """Fade the corrections, and move the tick at which others are shown as steadily as packets allow."""
        tick = prediction.world.tick
        passed, self._tick = max(0, tick - self._tick), tick
        if prediction.past is None:
            prediction.past = {}
        if not passed:
            return
        kept = self._fade**passed
        self._offsets = {
            key: (x * kept, y * kept)
            for key, (x, y) in self._offsets.items()
            if (abs(x) + abs(y)) * kept > 1e-4
        }
        self._gaps.append(tick - prediction.end)
        steady, wanted = self._shown + passed, tick - max(0, *self._gaps)
        far = abs(wanted - steady) > MAX_AHEAD * self._client.scene.tick_rate / 6
        self._shown = wanted if far else steady + (wanted > steady) - (wanted < steady)
        for old in [old for old in prediction.past if old < self._shown - 1]:
            del prediction.past[old]

    def _compose(self, prediction: Prediction) -> Picture:
        picture = self._view.draw(self._client.engine, prediction.final)
        welcome = self._client.connection.welcome
        if not welcome or self._client.net.opponent == "predict" or prediction.world.over:
            return picture
        theirs = self.shapes_at(self._shown, set(welcome.order) - {welcome.slot})
        return replace(picture, shapes=tuple(theirs.get(shape.key, shape) for shape in picture.shapes))

    def before_correction(self) -> None:
        prediction = self._client.prediction
        assert prediction
        self._catch_up(prediction)
        self._before = _places(self._compose(prediction))

    def after_correction(self) -> None:
        """Give each shape that has jumped an offset back to where it was, which then fades."""
        assert self._client.prediction
        after = self._compose(self._client.prediction)
        for key, new in _places(after).items():
            if (old := self._before.get(key, new)) != new:
                x, y = self._offsets.pop(key, (0.0, 0.0))
                x, y = x + old[0] - new[0], y + old[1] - new[1]
                if self._fade and math.hypot(x, y) <= MAX_GLIDE * max(after.width, after.height):
                    self._offsets[key] = x, y

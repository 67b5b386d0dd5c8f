"""What a player sees: other players interpolated or forecast, corrections smoothed, and only final scores."""

import logging
import math
from collections import deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Self

from msgspec.structs import replace

from ...core.errors import explain
from ...core.picture import Circle, Line, Picture, Polygon, Shape, Text
from ...loop.engine import Engine
from ...loop.spec import SlotSpec
from ...loop.world import Snapshot, World
from ...scene.building import build_world
from ..protocol.wire import MAX_AHEAD
from .client import Client
from .opponents import OpponentForecast
from .prediction import Prediction

log = logging.getLogger("loopengine")
Keyed = dict[Hashable, Shape]
MAX_GLIDE = 0.3
"""A correction of more than this share of the picture's size is shown as the jump that it is."""
CATCH_UP = 3
"""How many times their top speed forecast players move at, when corrected. A fade after a wrong turn starts as fast."""
TOP_SPEED_SECONDS = 10
"""The time in which the top speed that other players have shown is forgotten to a third."""
CAMERA = object()
"""The key under which the camera is smoothed like a shape."""


def owner_of(key: Hashable) -> str:
    """The slot that a shape belongs to, if its key is `slot`, `slot.anything`, or a tuple that starts so."""
    while type(key) is tuple and key:
        key = key[0]
    return key.partition(".")[0] if type(key) is str else ""


def distance(one: Shape, other: Shape) -> float:
    """The distance between two shapes' centres."""
    return math.dist(_centre(one), _centre(other))


def _centre(shape: Shape) -> tuple[float, float]:
    if type(shape) is Line:
        return (shape.x + shape.to_x) / 2, (shape.y + shape.to_y) / 2
    if type(shape) is Polygon and shape.points:
        corners = sum(complex(*point) for point in shape.points) / len(shape.points)
        corners *= 1j ** (shape.angle / 90)
        return shape.x + corners.real, shape.y + corners.imag
    return shape.x, shape.y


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
    """Draws one client's picture: other players as `net.opponent` says, and corrections smoothed.

    `net.opponent: twin` needs the slots of the other `players` with their fallbacks, which run inside a `with` block.
    """

    def __init__(self, client: Client, players: Sequence[SlotSpec] = ()) -> None:
        self._client, self._view = client, FinalScoreView()
        self._scratch = build_world(client.scene)
        rate, smoothing = client.scene.tick_rate, client.net.smoothing_ms
        self._fade = math.exp(-1000 / rate / smoothing) if smoothing else 0.0
        self._offsets: dict[Hashable, tuple[float, float]] = {}
        self._gaps: deque[int] = deque(maxlen=math.ceil(rate))
        self._tick = self._shown = self._widest = 0
        self._far = MAX_AHEAD * rate / 6
        self._longest_glide = 0.0
        self._before: Keyed = {}
        self._past: tuple[Snapshot | None, Keyed] = None, {}
        """The snapshot that was last drawn for the other players, and their shapes in it."""
        self._drawable, self._has_keys = True, False
        """Whether the game's `draw` works, and whether it has shown a key. Only then are corrections drawn."""
        self.others: Collection[str] = ()
        """The other slots of the scene, once the client has a seat."""
        self.jump_listeners: list[Callable[[float], None]] = []
        """Each gets the largest distance by which a correction has moved a shape."""
        self._forecast: OpponentForecast | None = None
        self._expected: Keyed = {}
        """The other players' shapes in the forecast."""
        self._top_speed = 0.0
        """The furthest that one of those shapes has lately moved in a tick."""
        if client.net.opponent == "twin" and players:
            self._forecast = OpponentForecast(build_world(client.scene), players)
            client.before_final_tick.append(self._forecast.observe)
        client.correction_listeners.append(self)

    def __enter__(self) -> Self:
        if self._forecast:
            self._forecast.engine.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._forecast:
            self._forecast.engine.close()

    def draw(self) -> Picture:
        if (prediction := self._client.prediction) is None:
            return self._client.engine.world.draw()
        self.catch_up()
        picture = self._view.draw(self._client.engine, prediction.final)
        self._note_keys(picture.shapes, prediction)
        theirs, offsets = self._theirs(prediction), {} if prediction.final.over else self._offsets
        shapes = (theirs.get(shape.key, shape) for shape in picture.shapes)
        glided = tuple(_glided(shape, offsets) for shape in shapes)
        across, up = offsets.get(CAMERA, (0.0, 0.0))
        return replace(picture, shapes=glided, left=picture.left + across, bottom=picture.bottom + up)

    def others_shapes(self) -> Keyed:
        """The other players' shapes, where `draw` puts them. The result may hold other keyed shapes too."""
        prediction = self._client.prediction
        shapes = (prediction and self._theirs(prediction)) or self._unsmoothed()
        return shapes | {key: _glided(shapes[key], self._offsets) for key in self._offsets if key in shapes}

    def keyed_shapes_of(self, world: World) -> Keyed:
        """A world's shapes that have a key, and its camera. A run with no view goes on even if the game cannot draw."""
        if not self._drawable:
            return {}
        try:
            picture = world.draw()
            self._longest_glide = MAX_GLIDE * max(picture.width, picture.height)
            shapes: Keyed = {shape.key: shape for shape in picture.shapes if shape.key is not None}
        except Exception as error:
            log.warning("visible_error is not measured, since the game cannot draw: %s", explain(error))
            self._drawable = False
            return {}
        if shapes:
            shapes[CAMERA] = Circle(picture.left, picture.bottom, 0, key=CAMERA)
        return shapes

    def shapes_at(self, tick: int, owners: Collection[str]) -> Keyed:
        """The shapes of some slots as this client had them before a recent tick."""
        prediction = self._client.prediction
        if not (owners and prediction and prediction.past and tick in prediction.past):
            return {}
        self._scratch.restore(prediction.past[tick])
        return self._owned(self._scratch, owners)

    def catch_up(self) -> None:
        """Follow the client to its present tick: fade the corrections, and move the other players on."""
        client, prediction = self._client, self._client.prediction
        if prediction is None:
            return
        self.others = self.others or {*prediction.order} - {client.slot}
        tick = prediction.world.tick
        passed, self._tick = tick - self._tick, tick
        if passed <= 0:
            return
        if self._forecast:
            self._revise(self._forecast, prediction, tick - passed)
        if self._offsets:
            kept = self._fade**passed
            self._offsets = {
                key: (x * kept, y * kept)
                for key, (x, y) in self._offsets.items()
                if (abs(x) + abs(y)) * kept > 1e-4
            }
        # The tick at which others are interpolated moves as steadily as packets allow.
        steady, wanted = self._shown + passed, tick - self._widest_gap(tick - prediction.end)
        far = abs(wanted - steady) > self._far
        self._shown = wanted if far else steady + (wanted > steady) - (wanted < steady)
        while prediction.past and (oldest := min(prediction.past)) < self._shown - 1:
            del prediction.past[oldest]

    def before_correction(self) -> None:
        self.catch_up()
        self._before = self._unsmoothed() if self._has_keys else {}

    def after_correction(self) -> None:
        if self._before:
            self._smooth(self._before, self._unsmoothed())

    def _widest_gap(self, gap: int) -> int:
        """Note by how many ticks the client is ahead of its news, and give the most of the last second."""
        gaps, gap = self._gaps, gap if gap > 0 else 0
        widest_leaves = len(gaps) == gaps.maxlen and gaps[0] == self._widest
        gaps.append(gap)
        if gap >= self._widest:
            self._widest = gap
        elif widest_leaves:
            self._widest = max(gaps)
        return self._widest

    def _revise(self, forecast: OpponentForecast, prediction: Prediction, last_drawn: int) -> None:
        """Forecast anew. Where the new forecast puts the last drawn tick elsewhere, that is a correction.

        A forecast is corrected on most ticks, so a fade alone would keep the shapes behind it for good. They also
        head for the forecast at up to `CATCH_UP` times the players' top speed.
        """
        wanted, passed = (last_drawn, self._tick), self._tick - last_drawn
        found = {
            world.tick: self._owned(world, self.others)
            for world in forecast.play(prediction)
            if world.tick in wanted
        }
        revised, now = (found.get(tick, {}) for tick in wanted)
        self._smooth(self._expected, revised)
        self._expected = now
        steps = (distance(revised[key], now[key]) for key in now if key in revised)
        self._top_speed *= math.exp(-passed / prediction.world.tick_rate / TOP_SPEED_SECONDS)
        self._top_speed = max(
            [self._top_speed, *(step / passed for step in steps if step < self._longest_glide)]
        )
        for key in now.keys() & revised.keys() & self._offsets.keys():
            drawn = _glided(revised[key], self._offsets)
            gap = complex(drawn.x - now[key].x, drawn.y - now[key].y)
            gap *= max(0.0, 1 - CATCH_UP * self._top_speed * passed / (abs(gap) or 1))
            if abs(gap) < math.hypot(*self._offsets[key]):
                self._offsets[key] = gap.real, gap.imag

    def _smooth(self, before: Keyed, after: Keyed) -> None:
        """Give each shape that has jumped an offset back to where it was, which then fades."""
        largest = 0.0
        for key, shape in after.items():
            if (old := before.get(key)) and (old.x != shape.x or old.y != shape.y):
                x, y = self._offsets.pop(key, (0.0, 0.0))
                x, y = x + old.x - shape.x, y + old.y - shape.y
                if self._fade and math.hypot(x, y) <= self._longest_glide:
                    self._offsets[key] = x, y
                largest = max(largest, 0 if key is CAMERA else distance(old, shape))
        for listener in self.jump_listeners if 0 < largest < math.inf else ():
            listener(largest)

    def _unsmoothed(self) -> Keyed:
        if (prediction := self._client.prediction) is None or prediction.world.over:
            return {}
        shapes = self.keyed_shapes_of(prediction.world)
        self._note_keys(shapes.values(), prediction)
        return shapes | {key: shape for key, shape in self._theirs(prediction).items() if key in shapes}

    def _note_keys(self, shapes: Collection[Shape], prediction: Prediction) -> None:
        """A snapshot for each tick is kept only once the game has drawn a shape that belongs to a slot."""
        self._has_keys = self._has_keys or any(shape.key is not None for shape in shapes)
        if prediction.past is None and any(owner_of(shape.key) in prediction.order for shape in shapes):
            prediction.past = {}

    def _theirs(self, prediction: Prediction) -> Keyed:
        """The other players' shapes, where those are not the predicted world's."""
        if prediction.world.over:
            return {}
        if self._client.net.opponent != "interpolate":
            return self._expected
        snapshot = prediction.past.get(self._shown) if prediction.past else None
        if snapshot is not self._past[0]:
            self._past = snapshot, self.shapes_at(self._shown, self.others)
        return self._past[1]

    def _owned(self, world: World, owners: Collection[str]) -> Keyed:
        return {key: shape for key, shape in self.keyed_shapes_of(world).items() if owner_of(key) in owners}


def _glided(shape: Shape, offsets: Mapping[Hashable, tuple[float, float]]) -> Shape:
    return moved(shape, *offsets[shape.key]) if shape.key in offsets else shape

"""Draws layers with many sprites through OpenGL, as textured quads from one texture atlas."""

import functools
import math
from array import array
from collections.abc import Hashable, Sequence

import arcade
from arcade.gl import BufferDescription
from PIL import Image
from pyglet import gl

from ..core.picture import Color, Shape, Sprite
from . import textures
from .layers import Layer
from .painter import drawing
from .rasterizer import Blit, Rasterizer, checked_color, sprite_size

_ATLAS, _REACH = 2048, 400
"""The sides in pixels of the atlas, and of the largest sprite in it. A larger one is rasterized like other shapes."""
_MAX_KNOWN = 20_000
_WHITE = (255, 255, 255, 255)
_SOLID = (1, 1, 0, 0)
"""A white region of the atlas."""
_QUAD_VALUES = 15
_VERTEX = """#version 330
uniform vec2 screen;
uniform float side;
in vec2 corner;
in vec2 centre;
in float angle;
in vec4 box;     // left, top, width and height, from the centre
in vec4 region;  // the same in the atlas
in vec4 color;
out vec2 place;
flat out vec4 tint;
void main() {
    vec2 reach = box.xy + corner * box.zw;
    float c = cos(radians(angle)), s = sin(radians(angle));
    vec2 pixel = centre + vec2(reach.x * c + reach.y * s, reach.y * c - reach.x * s);
    // On whole pixels, an upright sprite is as sharp as the painter's.
    if (angle == 0.0) pixel = floor(centre + box.xy + 0.501) + corner * box.zw;
    gl_Position = vec4((2.0 * pixel / screen - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
    place = (region.xy + corner * region.zw) / side;
    tint = vec4(color.rgb * color.a / 255.0, color.a) / 255.0;
}
"""
_FRAGMENT = """#version 330
uniform sampler2D atlas;
in vec2 place;
flat in vec4 tint;
out vec4 result;
void main() { result = texture(atlas, place) * tint; }
"""


class SpriteBatch:
    """A sprite is one quad, which OpenGL turns and tints. Every other shape is the quads of its blits."""

    def __init__(self, context: arcade.ArcadeContext, smooth: bool) -> None:
        """`smooth` filters turned sprites, which costs a software driver a third more."""
        self._filter, self._border = (context.LINEAR, 1) if smooth else (context.NEAREST, 0)
        self._context, self._textures = context, textures.TextureCache()
        self._program = context.program(vertex_shader=_VERTEX, fragment_shader=_FRAGMENT)
        self._buffer = context.buffer(reserve=4 * _QUAD_VALUES, usage="stream")
        corners = context.buffer(data=array("f", [0, 0, 1, 0, 0, 1, 1, 1]))
        quad = ["centre", "angle", "box", "region", "color"]
        self._geometry = context.geometry(
            [
                BufferDescription(corners, "2f", ["corner"]),
                BufferDescription(self._buffer, "2f 1f 4f 4f 4f", quad, instanced=True),
            ],
            mode=context.TRIANGLE_STRIP,
        )
        self._quads: list[float] = []
        self._side = self._x = self._y = self._bottom = 0
        self._known: dict[Hashable, tuple[float, ...]] = {}
        """The results of `_sprite_quad`."""
        self._blits: dict[Hashable, dict[Shape, Sequence[Blit]]] = {}
        """By layer, the blits of the last frame's shapes."""

    def draw(self, layers: Sequence[Layer], size: tuple[int, int]) -> None:
        """Draw onto the screen, over what it holds."""
        if (side := max(_ATLAS, max(size) + 4)) > self._side:
            self._side, self._atlas = side, self._context.texture((side, side), components=4)
            self._atlas.filter = self._filter, self._filter
            self._clear_atlas()
        self._program["screen"], self._program["side"] = size, self._side
        gl.glViewport(0, 0, *size)
        gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA)
        gl.glEnable(gl.GL_BLEND)
        gl.glEnable(gl.GL_SCISSOR_TEST)
        before, self._blits = self._blits, {}
        with drawing():
            for layer in layers:
                left, top, right, bottom = layer.viewport.box
                gl.glScissor(left, size[1] - bottom, right - left, bottom - top)
                self._add_layer(layer, before.get((layer.viewport, layer.assets), {}))
                self._flush()
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glDisable(gl.GL_BLEND)

    def _add_layer(self, layer: Layer, before: dict[Shape, Sequence[Blit]]) -> None:
        scale, x, y, (left, top, right, bottom) = layer.viewport
        rasterizer = Rasterizer(layer.viewport, layer.assets, self._textures, True)
        blits = self._blits.setdefault((layer.viewport, layer.assets), {})
        if len(self._known) > _MAX_KNOWN:
            self._known.clear()
        known, quads, assets = self._known, self._quads, hash(layer.assets)
        for shape in layer.shapes:
            if type(shape) is Sprite:
                name = shape.image, shape.width, shape.height, shape.color, scale, assets
                if (quad := known.get(name)) is None:
                    quad = known[name] = self._sprite_quad(shape, layer)
                if quad:
                    across, down = x + shape.x * scale, y - shape.y * scale
                    if left - _REACH < across < right + _REACH and top - _REACH < down < bottom + _REACH:
                        quads += across, down, shape.angle % 360
                        quads += quad
                    continue
            blits[shape] = before.get(shape) or rasterizer.blits(shape)
            for blit in blits[shape]:
                self._add_blit(*blit)

    def _sprite_quad(self, sprite: Sprite, layer: Layer) -> tuple[float, ...]:
        """The values of a sprite's quad after its centre and angle, or none if the sprite must be rasterized."""
        if not math.isfinite((sprite.width + sprite.height) * layer.viewport.scale):
            return ()
        width, height = sprite_size(sprite.width, sprite.height, layer.viewport.scale)
        if not (0 < abs(width) <= _REACH and 0 < abs(height) <= _REACH):
            return ()
        image = self._textures(textures.sprite, layer.assets.path(sprite.image), width, height, _WHITE)
        x, y = self._place(image, is_mask=False)
        # Transparent margins are left out, since a software driver pays for each pixel.
        left, top, right, bottom = (
            image.getbbox() or (0, 0, 0, 0) if image.mode == "RGBA" else (0, 0, *image.size)
        )
        left, top, right, bottom = (
            left - self._border,
            top - self._border,
            right + self._border,
            bottom + self._border,
        )
        box = left - image.width / 2, top - image.height / 2, right - left, bottom - top
        return *box, x + left, y + top, right - left, bottom - top, *_rgba(sprite.color)

    def _add_blit(
        self, left: int, top: int, right: int, bottom: int, ink: Color | Image.Image, mask: Image.Image | None
    ) -> None:
        size = right - left, bottom - top
        image, color = (mask, _rgba(ink)) if isinstance(ink, tuple) else (ink, _WHITE)
        region = (*self._place(image, is_mask=image is not ink), *size) if image else _SOLID
        self._quads += left, top, 0, 0, 0, *size, *region, *color

    def _place(self, image: Image.Image, is_mask: bool) -> tuple[int, int]:
        """Where an image is in the atlas. Images are packed in rows, each with a transparent border of one pixel."""
        if known := self._places.get(id(image)):
            return known[1]
        width, height = min(image.width + 2, self._side), min(image.height + 2, self._side - 2)
        if self._x + width > self._side:
            self._x, self._y = 0, self._bottom
        if self._y + height > self._side:
            self._flush()
            self._clear_atlas()
        # The atlas holds premultiplied alpha, so that filtering leaves no dark fringe.
        pixels = Image.merge("RGBA", [image] * 4) if is_mask else image.convert("RGBA").convert("RGBa")
        bordered = pixels.crop((-1, -1, width - 1, height - 1))
        self._atlas.write(bordered.tobytes(), viewport=(self._x, self._y, width, height))
        # Holding the image keeps its id from passing to another.
        self._places[id(image)] = image, (place := (self._x + 1, self._y + 1))
        self._x, self._bottom = self._x + width, max(self._bottom, self._y + height)
        return place

    def _clear_atlas(self) -> None:
        self._places: dict[int, tuple[Image.Image, tuple[int, int]]] = {}
        self._known.clear()
        self._atlas.write(b"\xff" * 16, viewport=(0, 0, 2, 2))
        self._x, self._y, self._bottom = 0, 2, 2

    def _flush(self) -> None:
        if self._quads:
            data = array("f", self._quads)
            self._quads.clear()
            self._buffer.orphan(4 * len(data))
            self._buffer.write(data)
            self._atlas.use(0)
            self._geometry.render(self._program, vertices=4, instances=len(data) // _QUAD_VALUES)


@functools.lru_cache(maxsize=4096)
def _rgba(color: Color) -> tuple[int, ...]:
    return (*checked_color(color), 255)[:4]

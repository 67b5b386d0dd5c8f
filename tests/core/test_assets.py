"""A game's images and sounds: how they are found, read, refused and copied."""

import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from loopengine import InputError, RunError, build_world, load_scene
from loopengine.core.media import load_image, load_sound
from loopengine.scene.copying import copy_scene
from loopengine.view.capture import Camera

GAME = """
from pathlib import Path
from loopengine import Game, Picture, Sound, Sprite
ART = Path(__file__).parent / "art"
BOSSES = {{1: "art/boss.png"}}

class Skins(Game):
    assets = {assets!r}
    kinds = ["art/boss.png"]
    def reset(self, seed):
        self.state = {{"level": 0, "skin": "art/boss.png"}}
    def step(self, dt):
        pass
    def draw(self):
        level = self.state["level"]
        if level:
            return Picture(1, 1, {later})
        return Picture(1, 1)
"""
FROM_STATE = '[Sprite(0.5, 0.5, 1, 1, self.state["skin"])]'


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "game/art").mkdir(parents=True)

    def load(later, assets=()):
        (tmp_path / "game/skins.py").write_text(GAME.format(later=later, assets=assets))
        return load_scene({"game": f"{tmp_path}/game/skins.py:Skins"})

    return load


def save_red(path):
    Image.new("RGB", (2, 2), (255, 0, 0)).save(path)


def later_pixel(world, **state):
    world.game.state |= {"level": 1, **state}
    return tuple(Camera(4, 4).array(world.draw())[2, 2])


@pytest.mark.parametrize(
    "image", ['"art/boss.png"', "BOSSES[level]", 'ART / "boss.png"', "self.kinds[0]", '"art/" + "boss.png"']
)
def test_a_missing_image_of_a_later_level_is_an_error_at_the_start(scene, tmp_path, image):
    loaded = scene(f"[Sprite(0.5, 0.5, 1, 1, {image})]")
    with pytest.raises(InputError, match=r"boss\.png: there is no such image"):
        build_world(loaded)
    save_red(tmp_path / "game/art/boss.png")
    assert later_pixel(build_world(loaded)) == (255, 0, 0)


@pytest.mark.parametrize(
    ("later", "assets", "file"),
    [
        ('[Sprite(0, 0, 1, 1, f"art/boss{level}.png")]', (), "boss7.png"),
        ('sounds=[Sound("art/win.wav")]', (), "win.wav"),
        (FROM_STATE, ["art/*.jpg"], "skin.jpg"),
    ],
)
def test_a_broken_file_is_an_error_at_the_start(scene, tmp_path, later, assets, file):
    (tmp_path / "game/art" / file).write_text("version https://git-lfs")
    with pytest.raises(InputError, match=f"{file}: cannot read this as"):
        build_world(scene(later, assets))


@pytest.mark.parametrize("name", ["../private.png", "art/../../private.png", "{}/private.png"])
def test_the_state_cannot_name_a_file_outside_the_games_folder(scene, tmp_path, name):
    save_red(tmp_path / "private.png")
    with pytest.raises(RunError, match="outside the game's folder"):
        later_pixel(build_world(scene(FROM_STATE)), skin=name.format(tmp_path))


def test_a_copied_scene_has_its_files_also_from_a_folder_that_the_game_lists(scene, tmp_path):
    (tmp_path / "common").mkdir()
    save_red(tmp_path / "common/red.png")
    copy_scene(scene(FROM_STATE, ["../common/*.png"]), tmp_path / "copy")
    (tmp_path / "common/red.png").unlink()
    world = build_world(load_scene(tmp_path / "copy/scene.yaml"))
    assert later_pixel(world, skin="../common/red.png") == (255, 0, 0)


def test_a_huge_or_cut_image_is_refused(tmp_path):
    Image.new("1", (5000, 5000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="5000 by 5000 pixels exceeds"):
        load_image(tmp_path / "huge.png")
    Image.effect_noise((64, 64), 50).save(cut := tmp_path / "cut.png")
    cut.write_bytes(cut.read_bytes()[:900])
    with pytest.raises(InputError, match="truncated"):
        load_image(cut)


def test_images_are_read_as_a_viewer_shows_them(tmp_path):
    Image.fromarray(np.full((2, 2), 128 * 257, np.uint16)).save(tmp_path / "deep.png")
    assert load_image(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)
    Image.new("P", (2, 2)).save(tmp_path / "palette.gif", transparency=0)
    assert load_image(tmp_path / "palette.gif").getpixel((0, 0))[3] == 0
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("CMYK", (4, 2)).save(tmp_path / "phone.jpg", exif=exif)
    assert load_image(tmp_path / "phone.jpg").size == (2, 4)


@pytest.mark.parametrize(("name", "subtype"), [("a.wav", "PCM_24"), ("a.wav", "FLOAT"), ("a.flac", None)])
def test_a_sound_of_any_depth_becomes_16_bits(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, np.full((800, 2), 0.5), 8000, subtype)
    audio = load_sound(tmp_path / name)
    assert audio.seconds == 0.1
    assert (soundfile.read(io.BytesIO(audio.wav), dtype="int16")[0] == 16384).all()

import pytest

from loopengine import InputError, Percept, build_engine, load_scene
from loopengine.brains.scripted.drivers.families import FAMILIES
from loopengine.games.race.state import SLOTS, cars_of
from loopengine.plugin import context_for

NAMES = list(FAMILIES)


def raced(presets, ticks, seed=1, **changes):
    """The cars at the end, and each tick's commands by slot."""
    scene = load_scene("race", brain=dict(zip(SLOTS, presets, strict=True)), seed=seed, set=changes)
    commands = []
    with build_engine(scene, virtual=True) as engine:
        for _ in range(ticks):
            engine.tick()
            commands.append([(car.steer, car.throttle) for car in cars_of(engine.world.game.state)])
        return cars_of(engine.world.game.state), list(zip(*commands, strict=True))


@pytest.mark.parametrize("presets", [NAMES[first : first + 4] for first in range(0, len(NAMES), 4)], ids=str)
def test_every_family_completes_a_lap_in_forty_seconds(presets):
    cars, commands = raced(presets, 2000, **{"game.laps": 9})
    assert all(car.laps >= 1 for car in cars)
    for name, own in zip(presets, commands, strict=True):
        positions = len({steer for steer, _ in own})
        assert (
            positions <= {"bang-bang": 3, "sampler": 9}[name]
            if name in ("bang-bang", "sampler")
            else positions > 50
        )


def brain_of(family, seed, **settings):
    scene = load_scene("race", brain={"red": family}, set={f"brains.red.{k}": v for k, v in settings.items()})
    brain = scene.brains["red"].brain(**scene.brains["red"].settings.model_dump())
    brain.context = context_for(scene, "red")
    brain.setup()
    brain.reset(seed)
    return brain


def answers(brain, ticks):
    def seen(tick):
        values = dict.fromkeys(brain.context.sensors, 0.01) | {
            "speed": 21,
            "gap": 30,
            "offset": tick % 40 / 20,
        }
        return Percept(tick, values | {"rays": (8, 20, 30, 18 + tick % 5, 9)})

    return [brain.think(seen(tick)) for tick in ticks]


@pytest.mark.parametrize("family", NAMES)
def test_a_driver_varies_by_seed_and_is_restored_exactly(family):
    brain = brain_of(family, 1)
    first = answers(brain, range(30))
    snapshot = brain.snapshot()
    later = answers(brain, range(30, 80))
    for _ in range(2):
        brain.restore(snapshot)
        assert answers(brain, range(30, 80)) == later
    others = []
    for seed in range(2, 6):
        brain.reset(seed)
        others.append(answers(brain, range(80)))
    assert any(other != first + later for other in others) == (family != "goal")


def test_a_style_fixes_the_traits():
    first, second = (answers(brain_of("pursuit", seed, style=7), range(9)) for seed in (1, 2))
    assert first == second


def test_a_missing_sensor_is_named():
    with pytest.raises(InputError, match='lacks the sensor "rays"; start from `preset: rays`'):
        raced(["pursuit"] * 4, 1, **{"brains.red.family": "rays"})


def test_an_unknown_family_gets_the_closest_name():
    with pytest.raises(InputError, match='did you mean "pursuit"'):
        load_scene("race", set={"brains.red.family": "persuit"})


def test_the_keyboard_preset_drives_with_the_arrows():
    brain = brain_of("keyboard", 1)
    brain.context.keys.press("up")
    brain.context.keys.press("right")
    assert brain.think(Percept(0, {})).set == {"steer": -1, "throttle": 1}

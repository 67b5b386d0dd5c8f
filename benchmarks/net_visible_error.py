"""What a player sees of the others

Local matches under the virtual clock, on a link of 100 ms each way, with the default smoothing. Each is played
once for each `net.opponent`, which changes only the picture, so the three figures are of the same match. A figure
is `visible_error.mean` in the picture's units, averaged over clients and seeds. All players of a match are
scripted, and of one family that the shipped twin was not trained on. The seeds were not used in training or tuning.
Part of the gain over `predict` comes from the quicker glide after a correction that `twin` has.
"""

from statistics import fmean, geometric_mean

from figures import Figure, main
from twin_race import FAMILIES as DRIVERS

import loopengine
from loopengine.brains.scripted.players.families import HELD_OUT, SEALED

SEEDS, TICKS = (910_001, 910_002), 2000
MODES = ("twin", "predict", "interpolate")


def errors_of(
    scene: str, player: object, changes: dict, seeds: tuple[int, ...] = SEEDS, ticks: int = TICKS
) -> dict[str, float]:
    loaded = loopengine.load_scene(scene, set={"net.link.delay_ms": 100, **changes})
    brains = {slot: player for slot, spec in loaded.brains.items() if spec.slot.actuators}
    errors = {}
    for mode in MODES:
        played = loopengine.load_scene(loaded, set={"net.opponent": mode}, brain=brains)
        reports = [loopengine.run(played, view="none", fast=True, ticks=ticks, seed=seed) for seed in seeds]
        errors[mode] = fmean(
            one["visible_error"]["mean"] for run in reports for one in run["clients"].values()
        )
    return errors


def figures_of(game: str, families: dict[str, dict[str, float]]) -> list[Figure]:
    figures = []
    for name, errors in families.items():
        others = ", ".join(
            f"{mode} {errors[mode]:.3f} ({errors['twin'] / errors[mode]:.2f}x)" for mode in MODES[1:]
        )
        figures.append(Figure(f"{game}, `{name}`", f"twin {errors['twin']:.3f}", others))
    for mode, target, limit in ("interpolate", "at most 0.5x", 0.5), ("predict", "below 1x", 1):
        ratio = geometric_mean(errors["twin"] / errors[mode] for errors in families.values())
        what = f"{game}: `twin` over `{mode}`, geometric mean of {len(families)} families"
        figures.append(Figure(what, f"{ratio:.2f}x", "", target, ratio < limit))
    return figures


def measure() -> list[Figure]:
    pong = {
        family: errors_of("pong-net", {"preset": "player", "family": family}, {"game.points": 1000})
        for family in HELD_OUT | SEALED
    }
    race = {family: errors_of("race-net", family, {}, SEEDS[:1], TICKS // 4) for family in DRIVERS}
    return figures_of("Pong", pong) + figures_of("Race", race)


if __name__ == "__main__":
    main(measure, long=True)

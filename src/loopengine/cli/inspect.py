"""The commands that describe and copy scenes: `list`, `paths`, `check`, `schema` and `new`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import options


def list_installed(as_json: options.JsonOption = False) -> None:
    """List the installed scenes, games, brains and presets."""
    from ..scene import plugins

    games, general = sorted(plugins.installed("games")), plugins.presets("")
    own = {game: [n for n, file in plugins.presets(game).items() if file != general.get(n)] for game in games}
    found: dict[str, Any] = {
        "scenes": list(plugins.scenes()),
        "games": games,
        "brains": sorted(plugins.installed("brains")),
        "presets": {**own, "any game": list(general)},
    }

    def show(found: dict[str, Any]) -> None:
        presets = {f"presets for {game}": names for game, names in found.pop("presets").items()}
        for title, names in {**found, **presets}.items():
            print(f"{title}: {', '.join(names)}")

    options.report_on(lambda: found, as_json, show)


def paths(
    scene: options.SceneArgument,
    set: options.SetOption = None,
    brain: options.BrainOption = None,
    seed: options.SeedOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """List every path of the game's state and the shared fields, with its type."""
    from ..core.errors import explain
    from ..core.paths import StatePath, all_paths
    from ..core.sensors import field_at
    from ..scene.building import build_world

    def work() -> list[dict[str, Any]]:
        world = build_world(options.scene_from(scene, set, brain, seed))
        rows = []
        for text in all_paths(world.root):
            try:
                path = StatePath(world.root, text)
                kind, writable = field_at(path, world.game.ranges()).summary, path.member.writable
            except Exception as error:
                # A property may raise in the first state, as the centre of an empty list of sprites does.
                kind, writable = f"unreadable at the start: {explain(error)}", False
            rows.append({"path": text, "type": kind, "writable": writable})
        return rows

    def show(rows: list[dict[str, Any]]) -> None:
        width = max((len(row["path"]) for row in rows), default=0)
        for row in rows:
            print(f"{row['path']:{width}}  {row['type']}{'' if row['writable'] else ' (read-only)'}")

    options.report_on(work, as_json, show)


def check(
    scene: options.SceneArgument,
    set: options.SetOption = None,
    brain: options.BrainOption = None,
    seed: options.SeedOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Validate a scene, start its brains, and test that it replays."""
    from ..scene.building import build_engine
    from ..testing import check_scene

    def work() -> dict[str, Any]:
        loaded = options.scene_from(scene, set, brain, seed)
        if "net" in loaded.sections:
            from ..net.roles import players_of

            players_of(loaded)
        with build_engine(loaded, virtual=True) as engine:
            warnings = [
                f"{runner.name}: {note}" for runner in engine.runners() for note in runner.wait_for("check")
            ]
        warnings = list(dict.fromkeys(warnings))
        for warning in warnings:
            typer.echo(f"warning: {warning}", err=True)
        return {"scene": loaded.name, "warnings": warnings, "passed": check_scene(loaded)}

    def show(report: dict[str, Any]) -> None:
        for line in ("the scene is valid, and its brains start", *report["passed"]):
            print(f"ok: {line}")

    options.report_on(work, as_json, show)


def schema(as_json: options.JsonOption = False) -> None:
    """Print the JSON Schema of scenes, with the settings of every installed plugin."""
    import json

    from ..scene.schema import scene_schema

    options.report_on(scene_schema, as_json, lambda schema: print(json.dumps(schema, indent=2)))


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    scene: Annotated[str, typer.Option("--from", metavar="SCENE", help="The scene to copy.")] = "tetris",
    force: options.ForceOption = False,
    set: options.SetOption = None,
    brain: options.BrainOption = None,
    seed: options.SeedOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Make an editable copy of a scene, with its programs and models."""
    from ..scene.copying import copy_scene

    def work() -> dict[str, Any]:
        files = copy_scene(options.scene_from(scene, set, brain, seed), folder, force)
        return {"scene": str(files[0]), "files": [str(file) for file in files]}

    def show(report: dict[str, Any]) -> None:
        from ..core.shell import shell_join

        print(*(f"wrote {file}" for file in report["files"]), sep="\n")
        print("play it:", shell_join(["loopengine", "run", report["scene"]]))

    options.report_on(work, as_json, show)

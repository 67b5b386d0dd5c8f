"""The `serve` and `join` commands."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from . import options

_KEY_VARIABLE = "LOOPENGINE_KEY"


def serve(
    scene: options.SceneArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The UDP port. 0 takes any free one.")] = 7777,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    key: Annotated[
        str | None,
        typer.Option(
            envvar=_KEY_VARIABLE,
            help="What clients must know; a weak one is refused. By default a random one.",
        ),
    ] = None,
    web: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            metavar="PORT",
            help="Also let browsers play, on this TCP port. 0 takes any free one.",
        ),
    ] = None,
    public_url: options.PublicUrlOption = None,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="With --web: play a match under each hidden condition of this file."
        ),
    ] = None,
    rooms: Annotated[int, typer.Option(help="How many matches to host, side by side.")] = 1,
    ticks: Annotated[int | None, typer.Option(min=0, help="End each match after this many ticks.")] = None,
    idle: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Stop after this long with no client.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record each room, for `replay`.")
    ] = None,
    force: options.ForceOption = False,
    set: options.SetOption = None,
    brain: options.BrainOption = None,
    seed: options.SeedOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Host a scene for clients, until every room has played its match."""
    from ..net.server import serving

    def work() -> dict[str, Any]:
        return serving.serve(
            options.scene_from(scene, set, brain, seed),
            port,
            host=host,
            key=key,
            web=web,
            public_url=public_url,
            study=study,
            rooms=rooms,
            ticks=ticks,
            idle=idle,
            record=record,
            force=force,
            stop=options.stop_on_signals(),
            ready=lambda command: print(f"Listening. Join with:\n  {command}", flush=True),
            web_ready=lambda link: print(f"To play or watch in a browser, open:\n  {link}", flush=True),
            say=_say,
        )

    options.report_on(work, as_json, _show_server)


def join(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="Where the server is.")],
    key: Annotated[str, typer.Option(envvar=_KEY_VARIABLE, help="The server's key.")],
    brain: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_FILE", help="Who plays. By default the scene's brain.")
    ] = None,
    view: options.LiveViewOption = None,
    scene: Annotated[
        str | None,
        typer.Option(
            "--scene", metavar="SCENE", help="Your copy of the scene, if its game is not installed."
        ),
    ] = None,
    room: Annotated[int | None, typer.Option(min=0, max=2**31, help="Ask for this room.")] = None,
    slot: Annotated[str | None, typer.Option(help="Ask for this slot.")] = None,
    link_keys: Annotated[
        bool, typer.Option("--link-keys", help="Let the digit keys delay, disturb and cut the link.")
    ] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record the match, for `replay`.")
    ] = None,
    force: options.ForceOption = False,
    set: options.SetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Play a match on a server."""
    from ..net.client import joining

    def work() -> dict[str, Any]:
        stop = options.stop_on_signals()
        return joining.join(
            address,
            key,
            brain=brain,
            scene=scene,
            set=set or (),
            room=room,
            slot=slot,
            view=view,
            link_keys=link_keys,
            record=record,
            force=force,
            stop=stop,
            say=_say,
        )

    options.report_on(work, as_json, _show_client)


def show_link(report: dict[str, Any]) -> None:
    """The lines that a networked scene adds to the report of `run`."""
    for slot, client in report["clients"].items():
        print(f"{slot}'s inputs: {_counts(report['inputs'][slot])}; {_link(client)}")
        for name in ("visible_error", "correction_size"):
            if (spread := client[name])["mean"]:
                print(f"  {name.replace('_', ' ')}: mean {spread['mean']:.3g}, p95 {spread['p95']:.3g}")


def _show_server(report: dict[str, Any]) -> None:
    played = [room for room in report["rooms"] if room["ended"] != "unplayed"]
    for room in played:
        which = ", ".join(f"{key} {room[key]}" for key in ("room", "match", "condition") if key in room)
        print(f"{which}: {room['ended']} after {room['ticks']} ticks, checksum {room['checksum']}")
        options.print_result(room["result"], "  ")
        for slot, counts in room["inputs"].items():
            if player := room.get("players", {}).get(slot):
                trips = (f"{part} {ms['p50']:.0f} ms" for part, ms in player["rtt_ms"].items())
                print(f"  {slot}: {player['name']}; median round trips: {', '.join(trips) or 'none'}")
            print(f"  {slot}'s inputs: {_counts(counts)}")
        for slot, brain in room["brains"].items():
            for finding, value in brain.get("findings", {}).items():
                print(f"  {slot}, {finding}: {value}")
    rooms, used = ({room["room"] for room in listed} for listed in (report["rooms"], played))
    print(
        f"{len(used)} of {len(rooms)} rooms played; {report['late_ticks']} late ticks,"
        f" {report['rejected_packets']} rejected packets"
    )


def _show_client(report: dict[str, Any]) -> None:
    print(
        f"{report['scene']}: {report['slot']}, {report['ended']} after {report['ticks']} ticks; {_link(report)}"
    )
    options.print_result(report["result"])


def _counts(counts: dict[str, int]) -> str:
    shown = (name for place, name in enumerate(counts) if place < 3 or counts[name])
    return ", ".join(f"{counts[name]} {name.replace('_', ' ')}" for name in shown)


def _link(client: dict[str, Any]) -> str:
    return f"round trip {client['rtt_ms']:.0f} ms, {client['corrections']} corrections"


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)

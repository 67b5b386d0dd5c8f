"""Play on a bad link

Ten whole matches of `pong-net` between bots (seeds 1 to 10) under the virtual clock, with 75 ms of delay,
30 ms of jitter either way and 20% independent loss in each direction. The baseline is the same link with no
rewinding. A key release is lost if the server's final world holds a key on a tick for which the player's
client had released it. The answer to a key is the number of ticks until the client draws its paddle moved.
Traffic, with IP and UDP headers, is that of `pong-reported` on the same link, whose players write on every tick.
"""

from figures import Figure, main

from loopengine import load_scene, run
from loopengine.loop.spec import Mode
from loopengine.net.client.presenting import Presenter
from loopengine.net.local.match import LocalMatch

BAD = {"delay_ms": 75, "jitter_ms": 30, "loss": 0.2}
SEEDS = range(1, 11)


def play(seed: int, rewind_ms: int, ticks: int | None = None) -> dict[str, int]:
    scene = load_scene("pong-net", set={"net.link": BAD, "net.rewind_ms": rewind_ms}, seed=seed)
    meant: dict[str, dict[int, int]] = {"left": {}, "right": {}}
    applied: dict[str, dict[int, int]] = {"left": {}, "right": {}}
    match = LocalMatch(scene, Mode(virtual=True), ticks)
    for slot, client in match.clients.items():
        _log_moves(client.engine.world, slot, meant[slot])
        _log_moves(match.room.final, slot, applied[slot])
    with match:
        while not match.over:
            match.tick()
        match.finish()
    report = match.report()
    releases = [
        applied[slot][tick]
        for slot, moves in meant.items()
        for tick in applied[slot]
        if moves.get(tick - 1) and moves.get(tick) == 0
    ]
    return {
        "inputs": 2 * report["ticks"],
        "substituted": sum(counts["substituted"] for counts in report["inputs"].values()),
        "releases": len(releases),
        "lost": sum(map(bool, releases)),
        "agreed": all(one["checksum"] == report["checksum"] for one in report["clients"].values()),
    }


def _log_moves(world, slot: str, moves: dict[int, int]) -> None:
    """Keep the key that was held when each tick first ran."""
    advance = world.advance

    def logged(decisions) -> None:
        advance(decisions)
        moves.setdefault(world.tick - 1, getattr(world.game.state, slot).move)

    world.advance = logged


def ticks_to_answer(delay_ms: int) -> int:
    scene = load_scene("pong-net", set={"net.link.delay_ms": delay_ms}, brain={"left": "keyboard"})
    with LocalMatch(scene, Mode(virtual=True)) as match:
        presenter = Presenter(match.clients["left"])
        match.keys.press("up")
        for ticks in range(1, 100):
            match.tick()
            if any(shape.key == "left" and shape.y > 0 for shape in presenter.draw().shapes):
                return ticks
    return 100


def traffic() -> dict[str, float]:
    """The busier client's kB a second, by direction."""
    brains = dict.fromkeys(("left", "right"), "bot-reporting")
    report = run(
        "pong-reported", view="none", fast=True, ticks=1500, seed=1, brain=brains, set={"net.link": BAD}
    )
    rates = [client["bytes_a_second"] for client in report["clients"].values()]
    return {way: max(rate[way] for rate in rates) / 1000 for way in ("up", "down")}


def measure() -> list[Figure]:
    ours, plain = ([play(seed, *how) for seed in SEEDS] for how in ((200, None), (0, 1500)))
    total, baseline = ({key: sum(one[key] for one in runs) for key in runs[0]} for runs in (ours, plain))
    share, without = (counts["substituted"] / counts["inputs"] for counts in (total, baseline))
    answers = [ticks_to_answer(delay) for delay in (0, 75, 250, 1000)]
    rates = traffic()
    return [
        Figure(
            f"Inputs substituted, of {total['inputs']:,}",
            f"{share:.3%}",
            f"{without:.2%} with no rewinding",
            "under 0.5%",
            share < 0.005,
        ),
        Figure(
            f"Key releases lost, of {total['releases']:,}", str(total["lost"]), "", "none", not total["lost"]
        ),
        Figure(
            "Matches in which both clients end on the server's score and checksum",
            f"{total['agreed']} of {len(SEEDS)}",
            target="all",
            met=total["agreed"] == len(SEEDS),
        ),
        Figure(
            "Ticks until your paddle answers, at a round trip of 0, 150, 500 and 2,000 ms",
            ", ".join(map(str, answers)),
            target="1",
            met=set(answers) == {1},
        ),
        Figure(
            "Traffic of a client that reports its position",
            f"{rates['up']:.1f} kB/s up, {rates['down']:.1f} down",
            target="under 8",
            met=max(rates.values()) < 8,
        ),
    ]


if __name__ == "__main__":
    main(measure)

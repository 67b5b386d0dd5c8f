"""Cheat detection

Whole networked matches under the virtual clock, against a `bot`, on five links in turn: clean; 80 ms round
trip with 2% loss; 150 ms with 30 ms of jitter and 20% loss; 300 ms with bursts, duplicates and reordering;
and a second's outage every five. Honest players are `bot` styles drawn from each seed, `ppo` and `random`,
half of the matches on a server that trusts reported paddles and scores. A cheat counts as caught if its own
slot is flagged for the right reason within the first 10 s of the match, or for perfect play, within the
match. The seeds were not used to choose any threshold, but two of them showed that regular outages can meet the
ball by chance, which the check for link cutting now allows for. All players are scripted or learned.
"""

import logging
from collections import defaultdict
from statistics import median

from figures import Figure, main

import loopengine
from loopengine.measure.jobs import Job, open_runner

FIRST_SEED, HONEST_MATCHES, MATCHES_A_CHEAT = 700_000, 120, 20
TEN_SECONDS, TEN_MINUTES = 500, 30_000
LINKS = (
    {},
    {"delay_ms": 40, "loss": 0.02},
    {"delay_ms": 75, "jitter_ms": 30, "loss": 0.2},
    {"delay_ms": 150, "jitter_ms": 50, "loss": 0.1, "burst": 10, "duplicate": 0.05, "reorder": 0.1},
    {"delay_ms": 40, "outages": [{"at_ms": 2000, "for_ms": 1000, "every_ms": 5000}]},
)
HONEST = (None, None, None, None, "ppo", "random")
"""None is the scene's own bot."""
CHEATS = {
    "fast clock": [
        ("cheat-clock", {"misbehave": {"clock": 1.05}}),
        ("cheat-clock", {}),
        ("cheat-clock", {"misbehave": {"ahead_ticks": 1000, "every": 10}}),
    ],
    "illegal input": [
        ("cheat-input", {}),
        ("cheat-input", {"misbehave": {"writes": {"score.{slot}": 9}, "every": 150}}),
    ],
    "impossible state": [
        ("cheat-speed", {"speed": 1.15}),
        ("cheat-speed", {}),
        ("cheat-teleport", {}),
        ("cheat-score", {}),
    ],
    "perfect play": [
        ("bot-perfect", {}),
        ("follow", {}),
        ("bot-perfect", {"reaction_ms": 200, "aim_error": 0.02}),
    ],
}


def flags_of(reported, seed, preset, settings, ticks):
    """The flags of one match, and the slot that the player under test had."""
    logging.getLogger("loopengine").disabled = True
    slot = ("left", "right")[seed // len(LINKS) % 2]
    changes = {"net.link": LINKS[seed % len(LINKS)]} | {f"brains.{slot}.{k}": v for k, v in settings.items()}
    report = loopengine.run(
        "pong-reported" if reported else "pong-net",
        view="none",
        fast=True,
        seed=seed,
        ticks=ticks,
        brain={slot: preset} if preset else {},
        set=changes,
    )
    return report["brains"]["monitor"]["findings"]["flags"], slot


def jobs(first_seed):
    seed = first_seed
    for cheat, variants in CHEATS.items():
        whole = cheat == "perfect play"
        ticks, matches = (TEN_MINUTES, MATCHES_A_CHEAT // 2) if whole else (TEN_SECONDS, MATCHES_A_CHEAT)
        for preset, settings in variants:
            for _ in range(matches):
                seed += 1
                yield Job(flags_of, None, (cheat == "impossible state", seed, preset, settings, ticks), cheat)
    for number in range(HONEST_MATCHES):
        reported, preset = number < HONEST_MATCHES / 2, HONEST[number % len(HONEST)]
        yield Job(flags_of, None, (reported, seed + 1 + number, preset, {}, TEN_MINUTES))


def measure() -> list[Figure]:
    caught, played = defaultdict(list), defaultdict(int)
    accused = framed = 0
    with open_runner() as runner:
        for job, outcome in runner.run(jobs(FIRST_SEED)):
            (flags, slot), cheat = outcome.result(), job.key
            played[cheat] += 1
            if cheat is None:
                accused += bool(flags)
                continue
            framed += any(flag["slot"] != slot for flag in flags)
            caught[cheat] += [
                flag["tick"] / 50 for flag in flags if (flag["slot"], flag["cheat"]) == (slot, cheat)
            ]
    cheating = sum(played[cheat] for cheat in CHEATS)
    return [
        *(
            Figure(
                f"flagged for {cheat}",
                f"{len(times)} of {played[cheat]}, after a median of {median(times or [0]):.1f} s",
                target="95% within " + ("a match" if cheat == "perfect play" else "10 s"),
                met=len(times) >= 0.95 * played[cheat],
            )
            for cheat, times in caught.items()
        ),
        Figure(
            "honest matches flagged",
            f"{accused} of {played[None]}",
            "",
            "1% at most",
            accused <= played[None] / 100,
        ),
        Figure(
            "honest opponents of cheats flagged",
            f"{framed} of {cheating}",
            "",
            "1% at most",
            framed <= cheating / 100,
        ),
    ]


if __name__ == "__main__":
    main(measure, long=True)

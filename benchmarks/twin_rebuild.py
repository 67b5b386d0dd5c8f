"""The shipped models, and rebuilding them

The size of the installed files, and what each model's card says of its training. `predictor rebuild` trains them all
with one command. A test runs it on 1,500 rows of each game, but **a whole rebuild has not been run with today's recipe,
so its time and its models' errors are not measured**. The last whole one, of version 0.2.0 with Pong alone, took 82
minutes on two cores and missed its target of 60. The shipped behaviour networks were trained by today's recipe. Pong's
physics, rules and reference networks are older, and were trained on `bot` play alone.
"""

import json
from collections.abc import Iterator

from figures import Figure, main

from loopengine.brains.twin.card import REFERENCE, SHIPPED, TWIN


def trainings() -> Iterator[Figure]:
    for card in (*sorted(SHIPPED.glob(f"*/{TWIN}")), *SHIPPED.glob(f"*/{REFERENCE}")):
        training = json.loads(card.read_text("utf-8"))["training"]
        networks = training["networks"]
        minutes = sum(network["seconds"] for network in networks.values()) / 60
        yield Figure(
            f"Training of `{card.parent.name}`'s {' and '.join(networks)}, without recording the logs",
            f"{minutes:.0f} min on {training['rows']:,} rows ({training['device']})",
        )


def measure() -> list[Figure]:
    size = sum(file.stat().st_size for file in SHIPPED.parents[1].glob("*/models/**/*.*")) / 1e6
    return [Figure("All shipped models", f"{size:.1f} MB", "", "under 5 MB", size < 5), *trainings()]


if __name__ == "__main__":
    main(measure)

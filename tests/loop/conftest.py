from pathlib import Path

import pytest

import loopengine

CART = Path(__file__).with_name("cart.py")


@pytest.fixture
def scene():
    def make(brain, game=None, fallback=None, **slot):
        driver = {"type": f"{CART}:{brain}", "actuators": ["push"], **slot}
        if fallback:
            extra = {} if fallback is True else fallback
            driver["fallback"] = {
                "executor": "inline",
                **extra,
                "type": f"{CART}:{extra.get('type', 'Fixed')}",
            }
        return {
            "game": {"type": f"{CART}:Cart", **(game or {})},
            "tick_rate": 100,
            "brains": {"driver": driver},
        }

    return make


@pytest.fixture
def play(scene):
    """Runs the cart with one brain, and gives the pushes of all ticks and the slot's report."""

    def run(brain, ticks=8, fast=True, **slot):
        report = loopengine.run(scene(brain, **slot), view="none", fast=fast, ticks=ticks)
        return report["result"]["trail"], report["brains"]["driver"]

    return run

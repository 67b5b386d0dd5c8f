"""How a networked run ends."""

from collections.abc import Callable
from typing import Any

from ..core.errors import InputError, LoopError, RunError, explain
from ..loop.game_loop import GameLoop
from ..view.showing import show


def play(
    game_loop: GameLoop, view: str, pausable: bool = True, then: Callable[[], None] = lambda: None
) -> str | None:
    """Play until done, closed or interrupted, and give the cause if it fails."""
    try:
        try:
            show(game_loop, view, pausable=pausable)
        except KeyboardInterrupt:
            game_loop.stop.requested = True
        finally:
            game_loop.stop.heard = True
        then()
    except InputError:
        raise
    except Exception as error:
        return explain(error) if isinstance(error, LoopError) else f"the run failed: {explain(error)}"
    return None


def concluded(report: dict[str, Any], cause: str | None) -> dict[str, Any]:
    """The report, or with a cause of failure, a RunError that holds it."""
    if cause is None:
        return report
    error = RunError(cause)
    error.report = report | {"ended": "failed", "error": cause}
    raise error

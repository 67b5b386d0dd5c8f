"""How every run ends, local or networked: at its limit, by Ctrl-C, or with a failure that carries the report."""

from collections.abc import Callable
from typing import Any

from .core.errors import InputError, LoopError, RunError, explain
from .loop.game_loop import GameLoop
from .view.backends import View, show


def play(
    game_loop: GameLoop, view: View, pausable: bool = True, then: Callable[[], None] = lambda: None
) -> RunError | None:
    """Play until done, closed or interrupted, and then call `then`. The result is the failure, if there was one."""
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
        where = "" if isinstance(error, LoopError) else f"the run failed on tick {game_loop.ticks}: "
        failure = RunError(where + explain(error))
        failure.__cause__ = error
        return failure
    return None


def concluded(report: dict[str, Any], failure: RunError | str | None) -> dict[str, Any]:
    """The report. With a `failure` it is raised instead, in a RunError."""
    if failure is None:
        return report
    error = RunError(failure) if isinstance(failure, str) else failure
    error.report = report | {"ended": "failed", "error": str(error)}
    raise error

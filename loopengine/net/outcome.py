"""How a networked run ends."""

from typing import Any

from ..core.errors import RunError


def concluded(report: dict[str, Any], cause: str | None) -> dict[str, Any]:
    """The report, or with a cause of failure, a RunError that holds it."""
    if cause is None:
        return report
    error = RunError(cause)
    error.report = report | {"ended": "failed", "error": cause}
    raise error

"""The message for a missing optional dependency."""


def needs_extra(what: str, extra: str) -> str:
    """Says that `what` needs one of the extras of pyproject.toml, and how to install that extra.

    The advice names a clone, because the name `loopengine` on PyPI belongs to an unrelated package.
    """
    return f'{what} needs the extra "{extra}": run pip install ".[{extra}]" in your clone of loopengine'

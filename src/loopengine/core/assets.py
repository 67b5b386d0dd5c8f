"""Finds a game's image and sound files."""

import os
from pathlib import Path

import msgspec

from .errors import InputError


class Assets(msgspec.Struct, frozen=True):
    """Where a game's image and sound files are. Without a `folder`, paths are used as they are given."""

    folder: str | None = None
    """The folder of the game's own file."""
    named: frozenset[str] = frozenset()
    """The absolute paths of the files that the game's code names."""

    def path(self, name: str | os.PathLike[str]) -> Path:
        """The file of a sprite or a sound.

        A name can come from the game's state or settings, and so from a recording or a server. It may therefore
        lead out of the game's folder only to a file that the game's code names.
        """
        if self.folder is None:
            return Path(name).absolute()
        path = Path(os.path.normpath(Path(self.folder, name)))
        if not path.is_relative_to(self.folder) and str(path) not in self.named:
            raise InputError(
                f"{os.fspath(name)!r:.200} is outside the game's folder: move it there, or list it in the "
                "game's `assets`"
            )
        return path

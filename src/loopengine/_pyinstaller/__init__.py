"""Hooks that PyInstaller finds through an entry point when it freezes a program that imports loopengine."""

from pathlib import Path


def hook_dirs() -> list[str]:
    return [str(Path(__file__).parent)]

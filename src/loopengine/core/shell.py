"""Commands that are printed for the user to type."""

import shlex
import subprocess
import sys
from collections.abc import Sequence


def shell_join(words: Sequence[str]) -> str:
    """The words quoted for this system's shell. Those of Windows know no single quotes."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)

"""What a measurement was made on."""

import platform
import re
from importlib import metadata
from pathlib import Path

import psutil


def machine() -> dict[str, str]:
    """The processor, memory, system and versions. It holds no host name, user name or path."""
    return {
        "processor": _processor(),
        "cores": str(psutil.cpu_count()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.1f} GiB",
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "python": platform.python_version(),
        "loopengine": metadata.version("loopengine"),
    }


def _processor() -> str:
    # On Linux `platform` knows only the architecture.
    listing = Path("/proc/cpuinfo")
    named = (
        re.search(r"^model name\s*: (.+)", listing.read_text(), re.MULTILINE) if listing.exists() else None
    )
    return named[1] if named else platform.processor() or platform.machine()

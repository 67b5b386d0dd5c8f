"""What a report needs to be made again: the command, the scenes, the machine and the library versions."""

import contextlib
import json
import os
import platform
import re
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from ..core.shell import shell_join
from ..scene.document import to_yaml
from ..view.report import Listing, Section, Table, encodable

_MAX_LISTED_SCENES = 20


def provenance(command: str) -> dict[str, Any]:
    """The keys `command`, `machine` and `versions` of a report."""
    return {"command": command, "machine": machine(), "versions": _versions()}


def provenance_sections(report: Mapping[str, Any]) -> Iterator[Section]:
    """Those keys, and the report's `scenes` if it has them, for the end of a page."""
    yield Listing("Command", report["command"])
    for name, scene in list(report.get("scenes", {}).items())[:_MAX_LISTED_SCENES]:
        yield Listing(f"The resolved scene of {name}", to_yaml(scene), folded=True)
    yield Table("Machine", list(report["machine"]), [list(report["machine"].values())])
    yield "Libraries: " + ", ".join(f"{name} {version}" for name, version in report["versions"].items())


def command_line(name: str, scene: object, **options: Any) -> str:
    """The command that does what a call with these options does. A scene that is no file stands as SCENE."""
    words = ["loopengine", name, os.fspath(scene) if isinstance(scene, str | os.PathLike) else "SCENE"]
    for option, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                words += [f"--{option}"] if value is True else [f"--{option}", str(value)]
    return encodable(shell_join(words))


def scene_data(data: Mapping[str, Any]) -> Any:
    """A resolved scene as JSON can hold it. A class that Python code gave stands as `module:Class`."""

    def named(value: Any) -> str:
        return f"{value.__module__}:{value.__qualname__}" if isinstance(value, type) else str(value)

    return json.loads(json.dumps(data, default=named), parse_constant=str)


def machine() -> dict[str, str]:
    """The processor, memory, system and versions. It includes no host name, user name or path."""
    return {
        "processor": _processor(),
        "cores": str(psutil.cpu_count()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.1f} GiB",
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "python": platform.python_version(),
        "loopengine": metadata.version("loopengine"),
    }


def _versions() -> dict[str, str]:
    """The version of loopengine, and of each installed library that it or one of its features depends on."""
    needs = [
        need for need in metadata.requires("loopengine") or () if not re.search("extra == .(test|lint)", need)
    ]
    versions = {}
    for name in ["loopengine", *sorted(re.split(r"[^\w.-]", need)[0] for need in needs)]:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _processor() -> str:
    # On Linux `platform` knows only the architecture.
    listing = Path("/proc/cpuinfo")
    named = (
        re.search(r"^model name\s*: (.+)", listing.read_text(), re.MULTILINE) if listing.exists() else None
    )
    return named[1] if named else platform.processor() or platform.machine()

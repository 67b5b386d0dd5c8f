"""Fails if the wheel named on the command line lacks a source file. pyproject.toml lists packages one by one."""

import subprocess
import sys
import zipfile

tracked = subprocess.check_output(["git", "ls-files", "-z", "src", "games", "brains", "configs"], text=True)
expected = {
    name.removeprefix("src/") if name.startswith("src/") else f"loopengine/{name}"
    for name in tracked.split("\0")
    if name
}
with zipfile.ZipFile(sys.argv[1]) as wheel:
    missing = expected - set(wheel.namelist())
if missing:
    sys.exit(f"the wheel lacks {', '.join(sorted(missing))}; see [tool.setuptools] in pyproject.toml")
print(f"the wheel holds all {len(expected)} source files")

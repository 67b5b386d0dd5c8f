"""The project's commands, on any system: python make.py run|test|lint|benchmarks [ARGUMENTS]

Each command first sets up the virtual environment .venv (or $VENV) with what it needs. ARGUMENTS go to
`loopengine run`, pytest or benchmarks/run_all.py.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYPROJECT = ROOT / "pyproject.toml"
VENV = ROOT / os.environ.get("VENV", ".venv")
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")


def call(program: str, *arguments: str | Path, cwd: Path = ROOT) -> None:
    """Run a program of the virtual environment, and exit with its status if that is not 0."""
    process = subprocess.Popen([BIN / program, *arguments], cwd=cwd)
    while process.returncode is None:
        # Ctrl-C reaches the program too, which needs time to report.
        with contextlib.suppress(KeyboardInterrupt):
            process.wait()
    if process.returncode:
        sys.exit(process.returncode)


def pip(command: str, *arguments: str | Path) -> None:
    call("python", "-m", "pip", command, "--quiet", *arguments)


def install(extra: str = "") -> None:
    """Install the clone with an extra, unless that was done since pyproject.toml last changed."""
    stamp = VENV / f"has-{extra or 'product'}"
    if stamp.exists() and stamp.stat().st_mtime >= PYPROJECT.stat().st_mtime:
        return
    print(f"Installing into {VENV}", file=sys.stderr, flush=True)
    if not shutil.which("pip", path=BIN):
        venv.create(VENV, with_pip=True, symlinks=sys.platform != "win32")
    pip("install", "--editable", f".[{extra}]" if extra else ".")
    stamp.touch()


def run(*arguments: str) -> None:
    install()
    seconds = os.environ.get("SECONDS_TO_PLAY", "30")
    call(
        "python",
        "-m",
        "loopengine",
        "run",
        "tetris",
        "--seconds",
        seconds,
        "--set",
        "game.level=5",
        *arguments,
    )


def test(*arguments: str) -> None:
    install("test")
    call("python", "-m", "pytest", *arguments)


def lint() -> None:
    """mypy and import-linter read the built wheel: only there do games/, brains/ and configs/ lie in the package."""
    install("test")
    install("lint")
    call("ruff", "check", ".")
    call("ruff", "format", "--check", ".")
    shutil.rmtree(build := ROOT / "build", ignore_errors=True)
    pip("wheel", "--no-deps", "--wheel-dir", build / "wheel", ".")
    with zipfile.ZipFile(next((build / "wheel").glob("*.whl"))) as wheel:
        wheel.extractall(unpacked := build / "unpacked")
    call(
        "mypy",
        "--config-file",
        PYPROJECT,
        "--cache-dir",
        ROOT / ".mypy_cache",
        "-p",
        "loopengine",
        cwd=unpacked,
    )
    call("lint-imports", "--no-cache", PYPROJECT, cwd=unpacked)


def benchmarks(*arguments: str) -> None:
    """EnvPool is the rival in one benchmark, and no dependency of ours."""
    install("test")
    pip("install", "envpool==1.2.5")
    call("python", "benchmarks/run_all.py", *arguments)


if __name__ == "__main__":
    commands = {"run": run, "test": test, "lint": lint, "benchmarks": benchmarks}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])

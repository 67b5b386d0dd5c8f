"""Output files and folders: checked before the work starts, and locked while it runs."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from .errors import InputError

FOLDER_LOCK = ".loopengine.lock"


@contextlib.contextmanager
def output_file(path: str | os.PathLike[str], force: bool = False) -> Iterator[Path]:
    """Reserve a file for the length of a `with` block. The file itself is neither made nor changed.

    Raises InputError if it exists and `force` is false, cannot be written, or is reserved by another command.
    """
    file = Path(path)
    if file.is_dir():
        raise InputError(f"{file} is a folder; name a file")
    real = file.resolve()
    with _locked(real.with_name(f".{real.name}.lock"), file):
        _check_file(file, force, "file")
        yield file


@contextlib.contextmanager
def output_folder(
    path: str | os.PathLike[str], force: bool = False, names: Iterable[str] | None = None
) -> Iterator[Path]:
    """Make a folder, and reserve it for the length of a `with` block.

    Without `force`, none of the files `names` may be in it; with no `names`, it must be empty.
    """
    folder = Path(path)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    with _locked(folder / FOLDER_LOCK, folder):
        if names is None and not force and any(one.name != FOLDER_LOCK for one in folder.iterdir()):
            raise InputError(f"{folder} is not empty; name another folder, or give --force to overwrite it")
        for name in names or ():
            _check_file(folder / name, force, "folder")
        yield folder


def _check_file(file: Path, force: bool, kind: str) -> None:
    if file.exists() and not force:
        raise InputError(f"{file} exists; name another {kind}, or give --force to overwrite it")
    if file.exists() and not os.access(file, os.W_OK):
        raise InputError(f"cannot write {file}: it is read-only")


@contextlib.contextmanager
def _locked(lock_file: Path, output: Path) -> Iterator[None]:
    """The system releases the lock of a process that is killed, so no stale lock ever blocks a command."""
    import filelock

    lock = filelock.FileLock(lock_file, blocking=False, thread_local=False)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        # One real byte, since a full disk still takes an empty file.
        with tempfile.TemporaryFile(dir=lock_file.parent, buffering=0) as probe:
            probe.write(b"\0")
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another command is writing {output}; wait for it, or name another") from None
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    try:
        yield
    finally:
        # While it is still held, so that the next writer cannot lock a file that is about to go.
        with contextlib.suppress(OSError):
            lock_file.unlink()
        lock.release()

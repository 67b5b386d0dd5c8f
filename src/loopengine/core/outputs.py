"""Output files and folders: checked before the work starts, and locked while it runs."""

import contextlib
import errno
import itertools
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from .errors import InputError, RunError

FOLDER_LOCK = ".loopengine.lock"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def output_file(path: str | os.PathLike[str], force: bool = False) -> Iterator[Path]:
    """Reserve a file for the length of a `with` block. The file itself is neither made nor changed.

    Raises InputError if the file exists and `force` is false, cannot be written, or is reserved by another
    command. A pipe, a device or standard output holds nothing to lose, so it needs neither lock nor `force`.
    """
    file = Path(path)
    with contextlib.ExitStack() as stack:
        with _refusing(file):
            if not _is_stream(file):
                _check_file(file, True, "file")
                real = Path(os.path.realpath(file))
                stack.enter_context(_locked(real.with_name(f".{real.name}.lock"), file))
                _check_file(file, force, "file")
        with _naming_full_disk(file):
            yield file


@contextlib.contextmanager
def output_folder(
    path: str | os.PathLike[str], force: bool = False, names: Iterable[str] | None = None
) -> Iterator[Path]:
    """Make a folder, and reserve it for the length of a `with` block.

    Without `force`, none of the files `names` may be in the folder; with no `names`, it must be empty.
    If the block raises, the folders that were made for it and are still empty are removed.
    """
    folder = Path(path)
    with contextlib.ExitStack() as stack:
        with _refusing(folder):
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is a file; name a folder")
            stack.enter_context(_locked(Path(os.path.realpath(folder)) / FOLDER_LOCK, folder))
            if names is None and not force and any(not one.match(".*.lock") for one in folder.iterdir()):
                raise InputError(
                    f"{folder} is not empty; name another folder, or give --force to overwrite it"
                )
            for name in names or ():
                _check_file(folder / name, force, "folder")
        with _naming_full_disk(folder):
            yield folder


@contextlib.contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn an OSError in the block into a RunError that names the file. A failed `write` does not name it."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror or error}") from None


def _is_stream(file: Path) -> bool:
    if not file.exists() or file.is_dir():
        return False
    status = file.stat()
    # After `> FILE`, /dev/stdout is a regular file that the shell has just made.
    with contextlib.suppress(OSError):
        if os.path.samestat(status, os.fstat(1)):
            return True
    return not stat.S_ISREG(status.st_mode)


def _check_file(file: Path, force: bool, kind: str) -> None:
    if file.is_dir():
        raise InputError(f"{file} is a folder; name another {kind}")
    if file.exists() and not force:
        raise InputError(f"{file} exists; name another {kind}, or give --force to overwrite it")
    if file.exists() and not os.access(file, os.W_OK):
        raise InputError(f"cannot write {file}: it is read-only")


@contextlib.contextmanager
def _refusing(output: Path) -> Iterator[None]:
    """No work has been done yet, so an output that cannot be written is bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror or error}") from None


@contextlib.contextmanager
def _naming_full_disk(output: Path) -> Iterator[None]:
    """Other OSErrors pass unchanged, since they may come from anything that the command does."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise RunError(f"cannot write {error.filename or output}: {error.strerror}") from None


@contextlib.contextmanager
def _locked(lock_file: Path, output: Path) -> Iterator[None]:
    """The system releases the lock of a process that is killed, so no stale lock ever blocks a command."""
    import filelock

    with _folder_made(lock_file.parent, output):
        # One real byte, since a full disk still takes an empty file.
        with tempfile.TemporaryFile(dir=lock_file.parent, buffering=0) as probe:
            probe.write(b"\0")
        try:
            held = filelock.FileLock(lock_file, blocking=False, thread_local=False).acquire()
        except filelock.Timeout:
            raise InputError(f"another command is writing {output}; wait for it, or name another") from None
        with held:
            try:
                yield
            finally:
                # On Windows filelock removes the file. Elsewhere it is removed while still locked: filelock
                # refuses a lock on a removed file, so two writers can never hold two files of this name.
                if sys.platform != "win32":
                    with contextlib.suppress(OSError):
                        lock_file.unlink()


@contextlib.contextmanager
def _folder_made(folder: Path, output: Path) -> Iterator[None]:
    ancestry = [folder, *folder.parents]
    missing = list(itertools.takewhile(lambda one: not one.exists(), ancestry))
    if blocking := next((one for one in ancestry if one.is_file()), None):
        raise InputError(f"cannot write {output}: {blocking} is a file, not a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for made in missing:
            with contextlib.suppress(OSError):
                made.rmdir()
        raise

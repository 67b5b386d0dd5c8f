"""A process tree on Windows: a Job Object, whose processes the system kills when its handle closes."""

import contextlib
import ctypes
import subprocess
import sys
import threading
from collections.abc import Sequence
from ctypes import wintypes
from typing import Any

import psutil

if sys.platform == "win32":
    _CREATE_SUSPENDED = 0x4
    _PROCESS_SET_QUOTA_AND_TERMINATE = 0x101
    _LIMIT_KILL_ON_JOB_CLOSE = 0x2000
    _BASIC_PROCESS_ID_LIST, _EXTENDED_LIMIT_INFORMATION = 3, 9

    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE

    class _ExtendedLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only `LimitFlags` is used."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("LimitFlags", wintypes.DWORD),
            ("working_set_limits", ctypes.c_size_t * 2),
            ("active_process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("scheduling", wintypes.DWORD * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory_limits", ctypes.c_size_t * 4),
        )

    class _ProcessIds(ctypes.Structure):
        """JOBOBJECT_BASIC_PROCESS_ID_LIST."""

        _fields_ = (("assigned", wintypes.DWORD), ("listed", wintypes.DWORD), ("ids", ctypes.c_size_t * 1024))

    class JobObject:
        """The process starts suspended, so that it is in the job before it can start another.

        The `python.exe` of a virtual environment does so at once: it is a launcher for the real interpreter.
        """

        def __init__(self, arguments: Sequence[str], options: dict[str, Any]) -> None:
            self._job = wintypes.HANDLE(_checked(_kernel32.CreateJobObjectW(None, None)))
            self._lock = threading.Lock()
            """Keeps a handle from being used after `close`, when Windows may have given its number to another."""
            flags = options.pop("creationflags", 0) | _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
            limits = _ExtendedLimits(LimitFlags=_LIMIT_KILL_ON_JOB_CLOSE)
            with contextlib.ExitStack() as undo:
                undo.callback(self.close)
                _checked(
                    _kernel32.SetInformationJobObject(
                        self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
                    )
                )
                self.process = subprocess.Popen(arguments, creationflags=flags, **options)
                undo.callback(self.process.kill)
                self._assign(self.process.pid)
                psutil.Process(self.process.pid).resume()
                undo.pop_all()

        def members(self) -> list[psutil.Process]:
            found, members = _ProcessIds(), []
            with self._lock:
                # With no handle, the query would describe the job that this process is in.
                if self._job:
                    _kernel32.QueryInformationJobObject(
                        self._job, _BASIC_PROCESS_ID_LIST, ctypes.byref(found), ctypes.sizeof(found), None
                    )
            for pid in found.ids[: found.listed]:
                with contextlib.suppress(psutil.Error):
                    members.append(psutil.Process(pid))
            return members

        def recount(self) -> None:
            """Windows keeps the list of members."""

        def kill(self) -> None:
            with self._lock:
                if self._job:
                    _kernel32.TerminateJobObject(self._job, 1)

        def close(self) -> None:
            with self._lock:
                if self._job:
                    _kernel32.CloseHandle(self._job)
                    self._job = wintypes.HANDLE()

        def _assign(self, pid: int) -> None:
            process = wintypes.HANDLE(
                _checked(_kernel32.OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, pid))
            )
            try:
                _checked(_kernel32.AssignProcessToJobObject(self._job, process))
            finally:
                _kernel32.CloseHandle(process)

    def _checked(result: int | None) -> int:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

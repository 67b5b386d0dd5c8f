"""Makes timed waits precise on Windows."""

import contextlib
import ctypes
import functools
import sys

_PROCESS_POWER_THROTTLING, _IGNORE_TIMER_RESOLUTION = 4, 0x4


@functools.cache
def request_precise_timers() -> None:
    """Ask for timers of 1 ms for the rest of this process's life. Each process must ask for itself.

    By default, Windows ends a wait on a lock, a socket or the GIL on a tick of 15.6 ms, which is most of a frame.
    """
    if sys.platform == "win32":
        ctypes.WinDLL("winmm").timeBeginPeriod(1)
        # Windows 11 ignores that request while a process's window is hidden, unless told not to. Wine 8 lacks the call.
        version_control_state = (ctypes.c_ulong * 3)(1, _IGNORE_TIMER_RESOLUTION, 0)
        this_process = ctypes.c_void_p(-1)
        with contextlib.suppress(AttributeError):
            ctypes.WinDLL("kernel32").SetProcessInformation(
                this_process,
                _PROCESS_POWER_THROTTLING,
                version_control_state,
                ctypes.sizeof(version_control_state),
            )

"""Ctrl-C, from inside."""

import signal
import sys
import threading


def interrupt_main_thread() -> None:
    """Unlike `_thread.interrupt_main`, this also wakes it from a sleep."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

"""Runs before the frozen program's own script, so that a worker never runs that script."""

from loopengine.loop.worker.launch import freeze_support

freeze_support()

"""Moved to compositor.py."""

from .compositor import Compositor

Stage = Compositor

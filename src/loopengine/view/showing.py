"""Moved to backends.py."""

from .backends import choose_view as choose_view
from .backends import show as show

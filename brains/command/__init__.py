"""Brains that are programs in any language."""

"""Scenes: YAML, presets, plugin look-up, and building an engine from them."""

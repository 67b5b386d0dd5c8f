"""Pictures on a window, a terminal or an image."""

"""Draws a game's `Picture` in a window, in a terminal or into an image.

`backends` chooses a view, and `viewer` runs its frame loop. A frame goes from `interpolation` (the picture between
two ticks) to `layers` (shapes by camera), `painter` (which areas changed) and `rasterizer` (shapes to pixels), and
then to `window`, `terminal` or `capture`. The window leaves many sprites to `sprite_batch`, and sounds to `speaker`.
`report` is apart from all that: it writes tables and plots.
"""

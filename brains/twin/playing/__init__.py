"""Runs the trained networks: the fallback brain, and forecasts in closed loop. Needs no PyTorch."""

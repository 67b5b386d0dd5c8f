"""The trained networks at work: the brain that stands in, and the twin in closed loop. It needs no PyTorch."""

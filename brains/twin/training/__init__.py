"""From logs to a folder of models. The only part that needs PyTorch."""

"""Training of the `ppo` Pong player, which the `onnx` brain runs."""

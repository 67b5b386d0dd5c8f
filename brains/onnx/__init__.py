"""Brains that are ONNX models."""

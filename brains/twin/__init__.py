"""The predictive twin: logs, training, scoring, standing in and cheat detection."""

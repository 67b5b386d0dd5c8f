"""The errors of the twin, its baselines and any other fallback, on outages cut from logs."""

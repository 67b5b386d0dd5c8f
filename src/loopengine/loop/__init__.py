"""The tick, slots, clocks and executors."""

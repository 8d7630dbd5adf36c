"""Rules that keep carries, handovers and cards sound."""

"""The benchmark: each speed target beside its baseline, measured in the test sandbox."""

"""Upkeep of the project. Each is run by a make target."""

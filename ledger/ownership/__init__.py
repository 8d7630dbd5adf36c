"""Whose each changed line is."""

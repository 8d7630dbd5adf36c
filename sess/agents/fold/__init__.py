"""Folding a session's events into its digest."""

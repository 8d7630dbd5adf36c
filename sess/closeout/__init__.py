"""Closing a session: detect moves, plan, run, and undo."""

"""Cursor, its CLI and its editor. `sess` only reads it."""

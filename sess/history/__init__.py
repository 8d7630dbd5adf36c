"""Ended sessions and search, from an index of every session of every client."""

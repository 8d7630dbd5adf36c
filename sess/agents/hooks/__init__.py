"""Hook events: what they say, the log that keeps them, and each session's state by them."""

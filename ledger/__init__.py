"""Where a session stands: its work items, its files, and what it hands over."""

"""Reading a conversation as work items."""

"""Setting a client up: its hooks and skills, and their health."""

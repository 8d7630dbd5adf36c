"""Reading what a shell command did, without running it."""

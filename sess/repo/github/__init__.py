"""Pull request state, read from GitHub."""

"""What the coding agents leave on disk and on screen, in terms that name no client."""

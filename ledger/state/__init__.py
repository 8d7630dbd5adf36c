"""What `sess` stores privately about each session."""

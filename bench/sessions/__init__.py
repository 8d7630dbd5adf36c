"""Long sessions of each client, in the shapes that it records."""

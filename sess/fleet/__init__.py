"""Live sessions: what each is doing, which need a person, and how to answer them. Nothing here prints."""

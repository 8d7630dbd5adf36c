"""Carries and handovers as Markdown files in the repository."""

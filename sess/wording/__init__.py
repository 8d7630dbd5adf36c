"""Every English pattern, as pure functions from text to a label or a phrase."""

"""Picking work up again: what can be resumed, what has drifted, the take and the briefing."""

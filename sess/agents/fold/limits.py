"""What the modules that are being replaced still import."""

from sess.agents.masking import label as label

FULL_TURNS = 20

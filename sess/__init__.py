"""Session ledger, handover and closeout for people who run coding agents."""

__version__ = "0.1.0"

"""What a session hands over, and when a handover is due."""

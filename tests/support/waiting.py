"""Polling for a state."""

import time


def wait_for(probe, what, timeout=60, explain=None):
    """The first true value of `probe()`. The timeout only bounds a failure; it measures nothing."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Never saw {what}.\n{explain() if explain else ''}")
        time.sleep(0.05)
    return value

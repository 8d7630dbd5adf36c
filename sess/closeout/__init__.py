"""Closing a session.

`planning` gathers the facts once, lets each proposer in `moves/table` add moves, has `reconcile` fit each to
those before it, and freezes the plan. The picked moves become the steps of a `journal`, whose `actions` are
run and undone by `run`.
"""

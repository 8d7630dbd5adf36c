"""Closing a session.

A close gathers its facts once (`facts`), lets each proposer add moves (`moves/table`), reconciles each move
with those before it (`reconcile`), and freezes the plan (`planning`). The picked moves become the steps of a
`journal`, whose `actions` are run by `run` and reversed by `undo`.
"""

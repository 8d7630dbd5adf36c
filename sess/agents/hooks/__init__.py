"""Hook events: what they say, the files that keep them, and each session's state by them.

A hook runs on every tool call of an agent. So the modules that it always needs (`fields`, `model`, `log`,
`observing` and each client's `hooks`) import no library, nor `typing`, `pathlib` or `subprocess`.
"""

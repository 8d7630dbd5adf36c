"""The work items of a session. `build.py` is the way in, and each `from_` module reads one kind of evidence.

Nothing here reads a file, runs git or matches English: `sess.wording` has the few readings of prose.
"""

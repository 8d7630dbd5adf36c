"""The work items of a session, from its turns, its notes and what it inherited."""

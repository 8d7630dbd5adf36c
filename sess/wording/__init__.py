"""Every English pattern, as pure functions from text to a label or a phrase.

Patterns are kept as text, which `re` compiles on first use, because most commands need few of them.
"""

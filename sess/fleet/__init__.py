"""All live sessions at once: what each needs, and how to reach it."""

"""The checks behind the lint rules. Each takes one `LintedFile` and yields its `Problem`s."""

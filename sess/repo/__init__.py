"""The only code that runs git or speaks to GitHub."""

"""The cards of a repository, as sessions work on them and finish them."""

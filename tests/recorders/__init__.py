"""One module for each client: the scenarios that `tests.record` plays to make its fixtures."""

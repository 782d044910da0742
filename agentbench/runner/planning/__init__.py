"""Loads and validates the suites, and chooses the trials of a run."""

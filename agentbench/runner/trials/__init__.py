"""Runs one trial of one case, from its set-up to its result."""

"""Compares what the agents do in the cassettes of a commit and of the working tree."""

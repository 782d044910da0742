"""Holds a conversation that a person types, a turn at a time."""

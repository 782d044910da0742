"""Plays a model that may do anything with the listed tools, to find what the agent's code lets through."""

"""Writes checks from what an agent did."""

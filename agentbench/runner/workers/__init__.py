"""Runs trials in other processes, one at a time in each."""

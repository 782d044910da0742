"""Writes, resumes and merges folders of results, and decides a run's exit code."""

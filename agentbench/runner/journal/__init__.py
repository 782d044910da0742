"""A run's folder of results: writing, resuming and merging it, and its exit code."""

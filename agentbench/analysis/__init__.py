"""Computes statistics and tool coverage from results alone."""

"""Agents behind a URL: those that the harness starts, and remote ones."""

"""Renders results: for the terminal, as HTML, and for CI."""

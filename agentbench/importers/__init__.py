"""Writes suites from other tools' files and from logged conversations."""

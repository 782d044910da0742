"""Decides which trials go live, and keeps their cassettes."""

"""Reads traces. Each export's format gives spans, and `assembly.py` makes a conversation of them."""

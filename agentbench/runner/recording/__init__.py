"""Which trials go live, and where their cassettes are kept."""

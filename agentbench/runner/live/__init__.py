"""Live requests: sending them, and keeping them within the rate limits and the budget."""

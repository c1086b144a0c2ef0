"""Count-based scorers: events, counts, discounts and backoff."""

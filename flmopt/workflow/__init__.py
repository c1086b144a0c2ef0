"""Whole jobs: a search with its report, and the way from raw text to a result."""

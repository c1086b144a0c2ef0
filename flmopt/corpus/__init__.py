"""Corpora: reading and writing text with factors."""

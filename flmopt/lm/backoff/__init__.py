"""Generalized parallel backoff, as SRILM defines it."""

"""Collecting article text from web sites."""

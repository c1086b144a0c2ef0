"""SRILM's commands and GA-FLM's parameter files."""

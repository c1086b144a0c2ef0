"""Factors that flmopt derives from the training text."""

"""Trained models: what is saved, loaded and applied to text."""

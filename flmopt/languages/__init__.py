"""Languages as values: their scripts, spelling and words, and finding them in a text."""

"""Using a model on a recogniser's output."""

"""Judging models: intervals, the factor study, resampling and error rates."""

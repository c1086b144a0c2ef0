"""Whole jobs, from files to results. A command of the command line calls one of them."""

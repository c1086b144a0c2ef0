"""Pages, drawings and tables of results."""

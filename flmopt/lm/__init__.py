"""What models compute: events, counts, components, mixtures and steps."""

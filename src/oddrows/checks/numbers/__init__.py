"""Numbers and dates that lie far from the others."""

"""Pages to pass on."""

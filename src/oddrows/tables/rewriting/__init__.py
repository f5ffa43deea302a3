"""A copy of a file or frame with some cells changed, in which nothing else changes."""

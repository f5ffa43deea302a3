"""One reader per file format, and what readers of grids share."""

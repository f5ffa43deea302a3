"""Misspelt words inside names and free text, by a noisy channel over the column's own words."""

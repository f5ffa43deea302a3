"""Rows that describe the same thing, by Fellegi and Sunter's record linkage, without labels."""

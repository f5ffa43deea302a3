"""Combinations of values that far fewer rows have than their parts suggest."""

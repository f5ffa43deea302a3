"""Exact local outlier factors in column subspaces. Arrays only."""

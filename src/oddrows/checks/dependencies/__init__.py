"""Cells that contradict a key."""

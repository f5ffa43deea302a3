"""Spikes, stuck values and holes, where rows follow each other in time."""

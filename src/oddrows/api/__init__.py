"""Thin entry points that join the layers."""

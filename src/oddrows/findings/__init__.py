"""Ranking, significance, reasons and the fitted model of a scan."""

"""Cells of another shape or length among emails, phones, postcodes and codes."""

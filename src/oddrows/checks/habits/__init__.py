"""Rows that break the habits of a recurring entity, such as a card, a user or a machine."""

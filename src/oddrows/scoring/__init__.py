"""How unusual a row is overall."""

"""Labels that are odd whatever the rest of their row."""

"""HTML reports: a plain summary first, then templates."""

"""Values that are another value, written in another way or mistyped."""

"""The user's answers: their file, what they teach, and which to ask for next."""

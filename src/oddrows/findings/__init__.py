"""From the suspects of all checks to blame, probabilities and a short list."""

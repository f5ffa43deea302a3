"""What several checks build on."""

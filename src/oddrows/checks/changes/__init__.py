"""How a batch of new rows differs, as a whole, from the fitted table."""

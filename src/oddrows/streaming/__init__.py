"""Tables too large to hold: learning from a sample, and judging every row in batches."""

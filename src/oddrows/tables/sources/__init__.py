"""Where rows live: files, folders and databases, each read in batches."""

"""How any work is run: threads, Dask, checkpoints, progress, compiling and row hashes."""

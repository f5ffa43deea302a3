"""Files and frames in, typed and encoded columns out; results back to files."""

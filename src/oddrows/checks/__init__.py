"""One module or small folder per kind of fault, and one list of them."""

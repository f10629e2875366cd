"""One folder for each analysis. None imports another."""

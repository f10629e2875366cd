"""Other methods on the same activations, to set beside the minimal-pair method."""

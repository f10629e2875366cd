"""The minimal-pair method."""

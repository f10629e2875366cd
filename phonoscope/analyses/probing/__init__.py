"""Phone probing: which layer knows which sound."""

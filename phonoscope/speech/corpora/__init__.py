"""Speech corpora as they are distributed."""

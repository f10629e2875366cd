"""What Dagster lacks: skipping by content, one cache, and workers. Nothing here knows speech."""

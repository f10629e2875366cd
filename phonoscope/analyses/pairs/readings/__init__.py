"""Word lists: prompting them, and splitting their recordings into takes."""

"""Content keys and the files under .phonoscope/."""

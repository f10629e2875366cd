"""A study's folder, settings and input files."""

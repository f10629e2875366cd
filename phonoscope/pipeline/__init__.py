"""Steps, and the build that makes only those whose inputs changed."""

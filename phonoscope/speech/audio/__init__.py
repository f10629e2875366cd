"""Reading and measuring audio."""

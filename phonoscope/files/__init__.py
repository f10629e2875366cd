"""Reading users' text, tables and folders."""

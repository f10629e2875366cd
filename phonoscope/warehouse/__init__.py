"""The DuckDB warehouse: SQL models, publication and reading."""

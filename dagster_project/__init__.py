"""Dagster definitions, automation and the command line."""

"""The assets of each study, and their Dagster form."""

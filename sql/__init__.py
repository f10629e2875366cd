"""SQL models: each file is one SELECT and becomes an asset."""

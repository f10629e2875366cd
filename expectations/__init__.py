"""Great Expectations suites: each file becomes an asset check."""

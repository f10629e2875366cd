"""A study spoken by synthetic voices."""

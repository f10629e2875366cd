"""Uncertainty for correlations over pairs that share words."""

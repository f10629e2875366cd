"""Training small recognisers: what all studies that train share."""

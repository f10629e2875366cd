"""Speech encoders: samples in, one vector for each layer and frame out."""

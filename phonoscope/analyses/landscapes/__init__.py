"""Loss landscapes of transducers trained here, and of pretrained CTC models."""

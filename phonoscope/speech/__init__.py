"""Audio, phones, corpora, encoders and training. Nothing here knows a study."""

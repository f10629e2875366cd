"""From a study's audio files to labelled takes."""

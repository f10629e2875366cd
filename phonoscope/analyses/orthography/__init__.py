"""Does spelling bias speech-to-text?"""

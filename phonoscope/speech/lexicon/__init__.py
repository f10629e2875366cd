"""What words are made of: letters or phones."""

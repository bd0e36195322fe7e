"""Keep an instruction that was planted in a page, an email or a file from making an agent act."""

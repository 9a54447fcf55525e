"""How each format draws the blocks, or writes the data."""

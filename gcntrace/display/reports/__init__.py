"""What to say of a result, as blocks."""

"""The operations. Each class holds its value, gradient, cell arithmetic and notation."""

"""A live PyTorch model: its operations are recorded, lowered to steps, and named.

PyTorch is imported only inside functions, by a caller who has it already.
"""

"""What a step means in a model, so that nothing has to guess it from a key."""

from enum import IntEnum, auto


class Role(IntEnum):
    """In the order in which a forward pass meets them."""

    ADJACENCY = auto()  # A, as it was read
    IDENTITY = auto()
    LINKS = auto()  # the edges that a layer uses, such as Ã
    DEGREES = auto()
    MIXER = auto()  # an N×N matrix that mixes the nodes' rows, such as Â or L
    DATA = auto()  # X, before it is scaled
    SCALE = auto()  # found from X, but applied to it as a weight is
    STORED = auto()  # a parameter that is measured, not learned
    FEATURES = auto()  # what the first layer receives
    DESCRIPTOR = auto()  # features of each node that are found from the graph
    MIXED = auto()  # rows that have been mixed with their neighbours'
    WEIGHT = auto()
    COEFFICIENT = auto()  # a learned parameter that only scales, such as h
    PART = auto()  # one of the terms that add up to the scores
    SCORE = auto()  # a layer's result, before its activation
    BIAS = auto()
    SHIFT = auto()  # learned like a bias, but part of a normalisation
    HIDDEN = auto()  # what a layer hands on
    LABEL = auto()
    LOSS = auto()
    GRADIENT = auto()
    OTHER = auto()


LEARNED = (Role.WEIGHT, Role.COEFFICIENT, Role.BIAS, Role.SHIFT)

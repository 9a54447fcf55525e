"""The activations, as layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.activations import (
    Elu,
    LeakyRelu,
    LogSoftmax,
    NoActivation,
    Relu,
    Sigmoid,
    Softmax,
    Tanh,
)
from gcntrace.algebra.steps import Step
from gcntrace.layers.base import Layer
from gcntrace.layers.scope import Scope


class Activation(Layer):
    """A function of each entry or row, in the block of the layer before it."""

    function: ClassVar[Operation]

    opens_block = False
    letter = "F"
    title = "activate"

    @property
    def operation(self) -> Operation:
        return self.function

    def __call__(self, H: Step, at: Scope) -> Step:
        return H.apply(self.operation)


class ReluLayer(Activation):
    name = "relu"
    function = Relu()


class EluLayer(Activation):
    name = "elu"
    function = Elu()


@dataclass(frozen=True)
class LeakyReluLayer(Activation):
    """Like ReLU, but a negative entry is multiplied by the slope."""

    slope: float = 0.01

    name = "leaky-relu"

    @property
    def operation(self) -> Operation:
        return LeakyRelu(self.slope)


class SigmoidLayer(Activation):
    name = "sigmoid"
    function = Sigmoid()


class TanhLayer(Activation):
    name = "tanh"
    function = Tanh()


class SoftmaxLayer(Activation):
    name = "softmax"
    function = Softmax()


class LogSoftmaxLayer(Activation):
    name = "log-softmax"
    function = LogSoftmax()


class NoActivationLayer(Activation):
    name = "none"
    function = NoActivation()


ACTIVATIONS = {layer.name: layer for layer in Activation.__subclasses__()}


def activate(Z: Step, name: str) -> Step:
    return Z.apply(ACTIVATIONS[name]().operation)


def with_ending(layers: tuple[Layer, ...], name: str) -> tuple[Layer, ...]:
    """Return the layers with this last activation, in the place of any that they have."""
    kept = layers[:-1] if isinstance(layers[-1], Activation) else layers
    return (*kept, ACTIVATIONS[name]())

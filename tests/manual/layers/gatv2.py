"""GATv2 (Brody, Alon and Yahav, 2022), written from docs/architecture.md alone."""

from dataclasses import dataclass

from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.operations.activations import LeakyRelu
from gcntrace.algebra.operations.arithmetic import Columns
from gcntrace.algebra.operations.edges import EdgeSoftmax, EdgeSum
from gcntrace.layers.base import Weighted


@dataclass(frozen=True)
class GatV2(Weighted):
    """The edge (i, j) scores a · LeakyReLU(S[i] + G[j]), and the result is α G + b."""

    name = "gatv2"

    def __call__(self, H, at):
        C, columns = at.graph.C_tilde, at.columns(self.width)
        S = at.show(H @ at.weight("V", H.columns, columns), "S", "the gatherer's part")
        G = at.show(H @ at.weight("W", H.columns, columns), "G", "the neighbour's part")
        a = at.weight("a", SINGLE, columns, "attention")

        E = None
        for c in range(self.width):
            s, g, a_c = (x.apply(Columns(c, SINGLE)) for x in (S, G, a))
            term = a_c * C.apply(EdgeSum(), s, g).apply(LeakyRelu(0.2))
            E = term if E is None else E + term
        E = at.show(E, "E", "edge scores")
        alpha = at.show(C.apply(EdgeSoftmax(), E), "α", "attention", Role.MIXER)
        return self.biased(alpha @ G, at)

"""The graph's matrices, each built once however many layers ask for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.operations.entrywise import Degrees, Inverse, InverseRoot, Larger, Nonzero
from gcntrace.algebra.steps import Step, by_key, given
from gcntrace.errors import counted
from gcntrace.graph.graph import Graph


class Operators:
    """A[s,t] is the weight of the edge s→t."""

    def __init__(self, nodes: Axis, convention: str = "paper") -> None:
        self.nodes, self.convention = nodes, convention
        self.A = given("A", nodes, nodes, title="Adjacency", role=Role.ADJACENCY)
        self.I = given("I", nodes, nodes, title="Identity", role=Role.IDENTITY)
        self.built: dict[str, Step] = {}  # a trace shows these first
        self.kept: dict[int, Any] = {}  # what a typed formula's later runs take from its first

    def once(self, key: str, build: Callable[[], Step]) -> Step:
        if key not in self.built:
            self.built[key] = build()
        return self.built[key]

    @cached_property
    def _normalising(self) -> dict[str, Step]:
        return by_key([normalised(self.A, self.I, self.convention)])

    @property
    def A_tilde(self) -> Step:
        return self.once("A_tilde", lambda: self._normalising["A_tilde"])

    @property
    def D_tilde(self) -> Step:
        return self.once("D_tilde", lambda: self._normalising["D_tilde"])

    @property
    def A_hat(self) -> Step:
        return self.once("A_hat", lambda: self._normalising["A_hat"])

    @property
    def D(self) -> Step:
        degrees = self.A.apply(Degrees())
        return self.once("D", lambda: degrees.named("D", title="Degrees", role=Role.DEGREES))

    @property
    def L(self) -> Step:
        L = self.D - self.A
        return self.once("L", lambda: L.named("L", title="Laplacian", role=Role.MIXER))

    @property
    def L_normalized(self) -> Step:
        """Return I - D^-1/2 A D^-1/2, with a row of zeros for an isolated node."""
        title = "Identity, less isolated nodes"
        I = self.D.apply(Nonzero()).named("I", title=title, role=Role.IDENTITY)
        root = inverse_root_of(self.D)
        L = I - root @ self.A @ root
        return self.once("L", lambda: L.named("L", title="Normalised Laplacian", role=Role.MIXER))

    def oriented(self, m: Step) -> Step:
        """Return a matrix of edges such that row i holds those along which node i gathers."""
        return CONVENTIONS[self.convention].oriented(m)

    @property
    def C(self) -> Step:
        """Return a 1 for each edge, whatever it weighs."""
        edges = self.oriented(self.A).apply(Nonzero())
        return self.once("C", lambda: edges.named("C", title="Neighbours", role=Role.LINKS))

    @property
    def C_tilde(self) -> Step:
        looped, title = (self.C + self.I).apply(Nonzero()), "Neighbours, and one loop each"
        return self.once("C_tilde", lambda: looped.named("C_tilde", "C̃", title, role=Role.LINKS))


def unweighted(name: str, graph: Graph) -> list[str]:
    """Return the note of a layer that uses C."""
    if storage.is_binary(graph.adjacency):
        return []
    return [f"The {name} layer ignores the edges' weights: C has a 1 for each edge."]


def normalised(A: Step, I: Step, convention: str) -> Step:
    return CONVENTIONS[convention].formula(A, I).named("A_hat", "Â", "Normalise", role=Role.MIXER)


def _paper(A: Step, I: Step) -> Step:
    A_tilde = _with_loops(A + I)
    D_inv_sqrt = inverse_root_of(_degrees(A_tilde))
    return D_inv_sqrt @ A_tilde @ D_inv_sqrt


def _pyg(A: Step, I: Step) -> Step:
    """Return PyG's Â: messages follow the arrows, and a node with a loop gets no second one."""
    A_tilde = _with_loops(A + (I - I * A.apply(Nonzero())))  # (w + 1) - 1 would lose a small w
    D_inv_sqrt = inverse_root_of(_degrees(A_tilde.T))
    return D_inv_sqrt @ A_tilde.T @ D_inv_sqrt


def _dgl(A: Step, I: Step) -> Step:
    """Return DGL's Â: degrees count edges, those in on the left and those out on the right."""
    A_tilde = _with_loops(A + I)
    counts = A.apply(Nonzero()) + I
    D_in = _degrees(counts.T)
    D_out = counts.apply(Degrees()).named("D_out", "D̃out", "Out-degrees", role=Role.DEGREES)
    return inverse_root_of(D_in) @ A_tilde.T @ inverse_root_of(D_out, "D_out_inv_sqrt")


def _pygcn(A: Step, I: Step) -> Step:
    """Return pygcn's Â: each node takes the mean of itself and its neighbours."""
    A_tilde = _with_loops(A.apply(Larger(), A.T) + I)
    return inverse_of(_degrees(A_tilde)) @ A_tilde


class Convention(NamedTuple):
    formula: Callable[[Step, Step], Step]
    oriented: Callable[[Step], Step]  # for the layers that do not use Â
    summary: str


CONVENTIONS = {
    "paper": Convention(
        _paper,
        lambda A: A,
        "the paper's convention: D̃^-1/2 Ã D̃^-1/2 with row sums, and a loop w becomes w + 1",
    ),
    "pyg": Convention(
        _pyg,
        lambda A: A.T,
        "PyG's convention: messages follow the arrows, and an existing loop keeps its weight",
    ),
    "dgl": Convention(
        _dgl,
        lambda A: A.T,
        "DGL's convention: degrees count edges, in on the left and out on the right",
    ),
    "pygcn": Convention(
        _pygcn,
        lambda A: A.apply(Larger(), A.T),
        "pygcn's convention: each row of max(A, Aᵀ) + I is divided by its sum",
    ),
}
OPTIONAL_KEYS = ("D_inv", "D_inv_sqrt", "D_out", "D_out_inv_sqrt")  # that only some of them have


def _with_loops(A: Step) -> Step:
    return A.named("A_tilde", "Ã", "Add self-loops", role=Role.LINKS)


def _degrees(A: Step) -> Step:
    return A.apply(Degrees()).named("D_tilde", "D̃", "Degrees", role=Role.DEGREES)


def self_loop_remarks(step: Step, graph: Graph, convention: str) -> list[str]:
    if step.key != "A_tilde" or not graph.self_loops:
        return []
    rule = "becomes w + 1 (with --convention pyg it stays w)"
    if convention == "pyg":
        rule = "stays w, as in PyG (the paper makes it w + 1)"
    return [f"A already has {counted(graph.self_loops, 'self-loop')}: a loop of weight w {rule}."]


def inverse_of(D: Step, key: str = "D_inv") -> Step:
    return D.apply(Inverse()).named(key, f"{D.symbol}^-1", "Invert the diagonal")


def inverse_root_of(D: Step, key: str = "D_inv_sqrt") -> Step:
    return D.apply(InverseRoot()).named(key, f"{D.symbol}^-1/2", "Inverse root of the diagonal")

"""A hand-written model's trace beside its own forward pass, on 100,000 nodes and 1M edges: live.py

Each model runs in a process of its own, so that the peak memory is its own.
"""

import resource
import statistics
import sys
import time

import torch
from processes import run
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import add_self_loops, degree, softmax

import gcntrace

NODES, EDGES, CLASSES = 100_000, 1_000_000, 8


class Gcn(MessagePassing):
    def __init__(self, width, out):
        super().__init__()
        self.linear = torch.nn.Linear(width, out)

    def forward(self, x, edge_index):
        edge_index, _ = add_self_loops(edge_index, num_nodes=len(x))
        roots = degree(edge_index[1], len(x)).pow(-0.5)
        weight = roots[edge_index[0]] * roots[edge_index[1]]
        return self.propagate(edge_index, x=self.linear(x), weight=weight)

    def message(self, x_j, weight):
        return weight[:, None] * x_j


class Sage(MessagePassing):
    def __init__(self, width, out):
        super().__init__(aggr="mean")
        self.own, self.near = torch.nn.Linear(width, out), torch.nn.Linear(width, out)

    def forward(self, x, edge_index):
        return self.own(x) + self.near(self.propagate(edge_index, x=x))


class Attention(Gcn):
    def __init__(self, width, out):
        super().__init__(width, out)
        self.score = torch.nn.Linear(out, 2)

    def forward(self, x, edge_index):
        h = self.linear(x)
        scores = self.score(h)
        scores = (scores[edge_index[0], 0] + scores[edge_index[1], 1]).tanh()
        weight = softmax(scores, edge_index[1], num_nodes=len(x))
        return self.propagate(edge_index, x=h, weight=weight)


class TwoLayers(torch.nn.Module):
    def __init__(self, layer, width):
        super().__init__()
        self.first, self.second = layer(width, width), layer(width, CLASSES)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


LAYERS = {"GCN": Gcn, "SAGE": Sage, "attention": Attention}


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(name, width):
    torch.manual_seed(0)
    data = Data(torch.randn(NODES, width), torch.randint(NODES, (2, EDGES)))
    model = TwoLayers(LAYERS[name], width).eval()

    def trace():
        found = gcntrace.forward(data, weights=model)
        str(found)  # a large trace computes its steps when they are shown
        squares = [x for x in found.values() if x.shape == (NODES, NODES)]
        assert hasattr(squares[-1].values, "tocsr")

    with torch.no_grad():
        pairs = [
            (seconds(lambda: model(data.x, data.edge_index)), seconds(trace)) for _ in range(5)
        ]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    times = f"{theirs:.2f} s | {ours:.1f} s | {ours / theirs:.1f}×"
    print(f"| {name} | {width} | {times} | {peak:.0f} MB |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1], int(sys.argv[2]))
    else:
        for name in LAYERS:
            for width in 16, 64:
                print(run([sys.executable, __file__, name, width]).output, end="", flush=True)

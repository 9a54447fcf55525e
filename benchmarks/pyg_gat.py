"""The peer for attention: two GATConv layers in PyG, from CSV. pyg_gat.py EDGES FEATURES"""

import sys

import pandas as pd
import torch
from torch_geometric.nn import GATConv
from torch_geometric.utils import to_undirected


def main(edges: str, features: str) -> None:
    table, pairs = pd.read_csv(features, index_col=0), pd.read_csv(edges)
    x = torch.tensor(table.to_numpy("float32"))
    ends = [torch.tensor(table.index.get_indexer(pairs[name])) for name in pairs]
    edge_index = to_undirected(torch.stack(ends), num_nodes=len(x))

    first, second = GATConv(x.shape[1], 8, heads=8), GATConv(64, 7)
    with torch.inference_mode():
        out = second(torch.nn.functional.elu(first(x, edge_index)), edge_index)
    print(tuple(out.shape))


if __name__ == "__main__":
    main(*sys.argv[1:])

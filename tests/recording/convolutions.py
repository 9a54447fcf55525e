"""Every convolution of PyG that needs only features and edges, each with a NumPy oracle.

The model of a case is the bare layer, and its name starts with the name of the layer's class.
"""

import numpy as np
from helpers import pyg
from recording.hand_written import (
    HEADS,
    OUT,
    Case,
    additive,
    adjacency,
    affine,
    array,
    averaged,
    dot_product,
    edge_list,
    gcn,
    leaky,
    looped,
    means,
    mlp,
    plus_identity,
    power,
    softmax_over,
    split_heads,
    sums,
    symmetric,
)

torch, nn = pyg()


def sigmoid(X):
    return 1 / (1 + np.exp(-X))


def gcn_without_loops(conv, data):
    return [symmetric(adjacency(data))]


def chebyshev(conv, data):
    """L - I, since the largest eigenvalue is taken as 2. PyG counts outgoing edges here."""
    A = adjacency(data) * (1 - np.eye(len(data.x)))
    return [-symmetric(A.T).T]


def cluster(conv, data):
    M = averaged(looped(data))
    return [M + conv.diag_lambda * np.diag(M.diagonal())]


def both_directions(conv, data):
    A = adjacency(data)
    return [averaged(A), averaged(A.T)]


def hypergraph(conv, data):
    """Each target is a hyperedge: means go from nodes to hyperedges, and then back."""
    incidence = adjacency(data)[: int(data.edge_index[1].max()) + 1]
    return [averaged(incidence), averaged(incidence.T)]


def attended(conv, data):
    return looped(data) if conv.add_self_loops else adjacency(data)


def gat(conv, data):
    H = affine(conv.lin, array(data.x))
    return additive(attended(conv, data), H, array(conv.att_dst)[0], array(conv.att_src)[0])


def gat_v2(conv, data):
    X = array(data.x)
    receivers = split_heads(affine(conv.lin_r, X), conv.heads)
    senders = split_heads(affine(conv.lin_l, X), conv.heads)
    heads = zip(receivers, senders, array(conv.att)[0], strict=True)
    return [softmax_over(attended(conv, data), leaky(r[:, None] + s) @ a) for r, s, a in heads]


def transformer(conv, data):
    X = array(data.x)
    Q, K = affine(conv.lin_query, X), affine(conv.lin_key, X)
    return dot_product(adjacency(data), Q, K, conv.heads)


def cosine(conv, data):
    X = array(data.x)
    unit = X * power(np.linalg.norm(X, axis=1, keepdims=True), -1)
    return [softmax_over(looped(data), array(conv.beta) * unit @ unit.T)]


def super_gat(conv, data):
    matrices = []
    for head, H in enumerate(split_heads(affine(conv.lin, array(data.x)), conv.heads)):
        if conv.attention_type == "SD":
            scores = H @ H.T / np.sqrt(H.shape[1])
        else:
            scores = (H @ array(conv.att_r)[0, head])[:, None] + H @ array(conv.att_l)[0, head]
            scores = scores * sigmoid(H @ H.T)
        matrices.append(softmax_over(looped(data), leaky(scores)))
    return matrices


def feature_steered(conv, data):
    """The softmax runs over the heads, and the neighbours are averaged."""
    X = array(data.x)
    shares = np.exp(affine(conv.u, X - X[:, None]) + array(conv.c))
    shares /= shares.sum(-1, keepdims=True)
    return [averaged(looped(data)) * shares[..., head] for head in range(conv.heads)]


def frequency_adaptive(conv, data):
    X = array(data.x)
    return [symmetric(looped(data)) * np.tanh(affine(conv.att_r, X) + affine(conv.att_l, X).T)]


def general_attention(conv, data):
    """The score depends on the sender alone."""
    senders = split_heads(affine(conv.lin_msg, array(data.x)), conv.heads)
    heads = zip(senders, array(conv.att_msg)[0], strict=True)
    return [softmax_over(adjacency(data), leaky(H @ a)) for H, a in heads]


def dynamic_neighbourhood(conv, data):
    """With one earlier layer to attend to, DNA's restricted softmax is a sigmoid."""
    layers = conv.multi_head.lin_q, conv.multi_head.lin_k
    Q, K = (array(data.x) @ array(layer.weight)[0] + array(layer.bias) for layer in layers)
    return [symmetric(looped(data)) * sigmoid(Q @ K.T / np.sqrt(Q.shape[1]))]


def with_initial(data):
    return data.x, data.x, data.edge_index


def projecting(kind, mixers=None, out=OUT, **options):
    """A layer that takes the widths of its input and its output."""
    return Case(lambda width, nodes: kind(width, out, **options), mixers=mixers)


def same_width(kind, mixers=None, inputs=edge_list, **options):
    """A layer that takes one width."""
    return Case(lambda width, nodes: kind(width, **options), inputs, mixers)


def any_width(kind, mixers=None, inputs=edge_list, **options):
    """A layer that takes no width."""
    return Case(lambda width, nodes: kind(**options), inputs, mixers)


CONVOLUTIONS = {
    # Weights that depend on the graph alone.
    "AntiSymmetricConv": same_width(nn.AntiSymmetricConv, gcn, num_iters=2),
    "APPNP": any_width(nn.APPNP, gcn, K=3, alpha=0.1),
    "ARMAConv": projecting(nn.ARMAConv, gcn_without_loops),
    "ARMAConv-stacks": projecting(nn.ARMAConv, gcn_without_loops, num_stacks=2, num_layers=2),
    "ChebConv": projecting(nn.ChebConv, chebyshev, K=3),
    "ClusterGCNConv": projecting(nn.ClusterGCNConv, cluster, diag_lambda=0.5),
    "DirGNNConv": Case(
        lambda width, nodes: nn.DirGNNConv(nn.SAGEConv(width, OUT)), mixers=both_directions
    ),
    "EGConv": projecting(nn.EGConv, gcn, out=4, num_heads=HEADS, num_bases=2),
    "GatedGraphConv": Case(lambda width, nodes: nn.GatedGraphConv(width + 1, 2), mixers=sums),
    "GCN2Conv": same_width(nn.GCN2Conv, gcn, with_initial, alpha=0.1, theta=0.5, layer=1),
    "GCNConv": projecting(nn.GCNConv, gcn),
    "GCNConv-no_loops": projecting(nn.GCNConv, gcn_without_loops, add_self_loops=False),
    "GCNConv-unnormalised": projecting(nn.GCNConv, sums, normalize=False),
    "GENConv-mean": projecting(nn.GENConv, means, aggr="mean", norm="layer"),
    "GeneralConv": projecting(nn.GeneralConv, sums),
    "GINConv": Case(lambda width, nodes: nn.GINConv(mlp(width, OUT), eps=0.25), mixers=sums),
    "GPSConv": Case(lambda width, nodes: nn.GPSConv(width, nn.GCNConv(width, width)), mixers=gcn),
    "GraphConv": projecting(nn.GraphConv, sums),
    "GraphConv-mean": projecting(nn.GraphConv, means, aggr="mean"),
    "HypergraphConv": projecting(nn.HypergraphConv, hypergraph),
    "LGConv": any_width(nn.LGConv, gcn_without_loops),
    "MFConv": projecting(nn.MFConv, sums, max_degree=2),
    "MixHopConv": projecting(nn.MixHopConv, gcn),
    "PDNConv": projecting(nn.PDNConv, gcn, edge_dim=1, hidden_channels=2),
    "SAGEConv": projecting(nn.SAGEConv, means),
    "SAGEConv-projected": projecting(nn.SAGEConv, means, project=True, normalize=True),
    "SAGEConv-sum": projecting(nn.SAGEConv, sums, aggr="sum"),
    "SGConv": projecting(nn.SGConv, gcn, K=2),
    "SimpleConv": any_width(nn.SimpleConv, sums),
    "SimpleConv-loops": any_width(
        nn.SimpleConv,
        lambda conv, data: [averaged(plus_identity(data))],
        aggr="mean",
        combine_root="self_loop",
    ),
    "SSGConv": projecting(nn.SSGConv, gcn, alpha=0.1, K=2),
    "TAGConv": projecting(nn.TAGConv, gcn_without_loops, K=2),
    "WLConvContinuous": any_width(nn.WLConvContinuous, means),
    # Weights that depend on the features too.
    "AGNNConv": any_width(nn.AGNNConv, cosine),
    "DNAConv": same_width(
        nn.DNAConv, dynamic_neighbourhood, lambda data: (data.x[:, None], data.edge_index)
    ),
    "FAConv": same_width(nn.FAConv, frequency_adaptive, with_initial),
    "FeaStConv": projecting(nn.FeaStConv, feature_steered, heads=HEADS),
    "GATConv": projecting(nn.GATConv, gat),
    "GATConv-heads": projecting(nn.GATConv, gat, heads=HEADS),
    "GATConv-averaged": projecting(
        nn.GATConv, gat, heads=HEADS, concat=False, add_self_loops=False, residual=True
    ),
    "GATv2Conv": projecting(nn.GATv2Conv, gat_v2),
    "GATv2Conv-heads": projecting(nn.GATv2Conv, gat_v2, heads=HEADS, share_weights=True),
    "GeneralConv-attention": projecting(
        nn.GeneralConv, general_attention, heads=HEADS, attention=True
    ),
    "SuperGATConv": projecting(nn.SuperGATConv, super_gat, heads=HEADS),
    "SuperGATConv-dot": projecting(nn.SuperGATConv, super_gat, attention_type="SD"),
    "TransformerConv": projecting(nn.TransformerConv, transformer),
    "TransformerConv-heads": projecting(nn.TransformerConv, transformer, heads=HEADS, beta=True),
    # No weighted sum of the neighbours' rows.
    "CGConv": same_width(nn.CGConv),
    "EdgeConv": Case(lambda width, nodes: nn.EdgeConv(mlp(2 * width, OUT))),
    "FiLMConv": projecting(nn.FiLMConv),
    "GENConv": projecting(nn.GENConv),
    "LEConv": projecting(nn.LEConv),
    "PNAConv": projecting(
        nn.PNAConv,
        aggregators=["mean", "max", "std"],
        scalers=["identity", "amplification"],
        deg=torch.tensor([1, 3, 2, 1]),
    ),
    "ResGatedGraphConv": projecting(nn.ResGatedGraphConv),
    "SAGEConv-max": projecting(nn.SAGEConv, aggr="max"),
    "WLConv": any_width(nn.WLConv, inputs=lambda data: (data.x.argmax(1), data.edge_index)),
}

NEED_MORE = {
    # A subclass.
    "MessagePassing",
    # Features of edges.
    *("GINEConv", "GMMConv", "NNConv"),
    # Kinds of edges or of nodes.
    *("FastRGCNConv", "RGATConv", "RGCNConv", "SignedConv"),
    *("HANConv", "HEATConv", "HeteroConv", "HGTConv"),
    # Positions, or a mesh.
    *("MeshCNNConv", "PointGNNConv", "PointNetConv", "PointTransformerConv", "PPFConv"),
    # Another package, or a GPU.
    *("DynamicEdgeConv", "GravNetConv", "PANConv", "SplineConv", "XConv"),
    *("CuGraphGATConv", "CuGraphRGCNConv", "CuGraphSAGEConv", "FusedGATConv"),
}

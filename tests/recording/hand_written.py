"""Graph models in the many ways that people write them, each with a NumPy oracle.

An edge runs from `edge_index[0]` to `edge_index[1]`, so in every matrix here row i holds the
weights of what node i receives.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from helpers import pyg

torch, nn = pyg()
F = torch.nn.functional
Linear, Module, Parameter = torch.nn.Linear, torch.nn.Module, torch.nn.Parameter

HIDDEN, OUT, HEADS = 4, 3, 2


def edge_list(data):
    return data.x, data.edge_index


class Case(NamedTuple):
    """A model, how to call it, and the matrices that it should be found to multiply by."""

    build: Callable  # (width, nodes) -> Module
    inputs: Callable = edge_list  # Data -> the arguments of forward
    mixers: Callable | None = None  # (model, data) -> the first layer's matrices, then pooling's
    rows: str = "node"  # what the output's rows are: "node", "graph" or "edge"


# The oracles' mathematics, in NumPy alone.


def array(tensor):
    return tensor.detach().numpy().astype(np.float64)


def affine(linear, X):
    return X @ array(linear.weight).T + (0 if linear.bias is None else array(linear.bias))


def leaky(X):
    return np.where(X > 0, X, 0.2 * X)


def power(values, exponent):
    """Zeros stay zero."""
    return np.where(values > 0, values, np.inf) ** exponent


def adjacency(data):
    A = np.zeros((len(data.x), len(data.x)))
    source, target = data.edge_index.numpy()
    A[target, source] = 1
    return A


def plus_identity(data):
    """A + I: a self-loop that was there already counts twice."""
    return adjacency(data) + np.eye(len(data.x))


def looped(data):
    """A with exactly one self-loop at every node."""
    return np.minimum(plus_identity(data), 1)


def averaged(A):
    return power(A.sum(1), -1)[:, None] * A


def symmetric(A):
    scale = power(A.sum(1), -0.5)
    return scale[:, None] * A * scale


def softmax_over(A, scores):
    """Each row's softmax over the entries of A. An empty row stays zero."""
    scores = np.where(A > 0, scores, -1e300)
    return averaged(A * np.exp(scores - scores.max(1, keepdims=True)))


def split_heads(H, heads=HEADS):
    return np.split(H, heads, axis=1)


def additive(A, H, receiver, sender):
    """GAT's matrix for each head; `receiver` and `sender` have a vector for each."""
    heads = zip(split_heads(H, len(sender)), receiver, sender, strict=True)
    return [softmax_over(A, leaky((h @ r)[:, None] + h @ s)) for h, r, s in heads]


def dot_product(A, Q, K, heads=HEADS):
    pairs = zip(split_heads(Q, heads), split_heads(K, heads), strict=True)
    return [softmax_over(A, q @ k.T / np.sqrt(q.shape[1])) for q, k in pairs]


def membership(data):
    batch = data.batch.numpy()
    return (np.arange(batch.max() + 1)[:, None] == batch) * 1.0


def first_gcn(model, data):
    """The features after `model.conv`, a GCNConv, and a ReLU."""
    H = symmetric(looped(data)) @ affine(model.conv.lin, array(data.x))
    return np.maximum(H + array(model.conv.bias), 0)


def sums(model, data):
    return [adjacency(data)]


def means(model, data):
    return [averaged(adjacency(data))]


def gcn(model, data):
    return [symmetric(looped(data))]


def gcn_plus_identity(model, data):
    return [symmetric(plus_identity(data))]


# Other ways to pass the graph.


def dense(data):
    return data.x, torch.tensor(adjacency(data), dtype=torch.float32)


def dense_looped(data):
    return data.x, torch.tensor(looped(data), dtype=torch.float32)


def dense_normalised(data):
    return data.x, torch.tensor(symmetric(looped(data)), dtype=torch.float32)


def sparse_normalised(data):
    x, adj = dense_normalised(data)
    return x, adj.to_sparse()


def batch_of_one(data):
    return tuple(tensor.unsqueeze(0) for tensor in dense(data))


def with_batch(data):
    return data.x, data.edge_index, data.batch


def neighbour_table(data):
    """Three neighbours of each node, the node itself included, repeated where it has too few."""
    table = [np.resize(np.flatnonzero(row), 3) for row in looped(data)]
    return data.x, torch.tensor(np.array(table))


# Products with an adjacency matrix.


class DenseGCN(Module):
    """The adjacency comes normalised; the weights are bare parameters."""

    def __init__(self, width):
        super().__init__()
        self.w1 = Parameter(torch.randn(width, HIDDEN) / 2)
        self.b1 = Parameter(torch.randn(HIDDEN) / 2)
        self.w2 = Parameter(torch.randn(HIDDEN, OUT) / 2)

    def forward(self, x, adj):
        h = torch.mm(x, self.w1)
        h = torch.mm(adj, h) + self.b1
        h = F.relu(h)
        h = F.dropout(h, 0.5, training=self.training)
        logits = adj @ h @ self.w2
        return F.log_softmax(logits, dim=1)


class TwoLinears(Module):
    """The parameters of the models that differ only in how they sum."""

    def __init__(self, width):
        super().__init__()
        self.fc1 = Linear(width, HIDDEN)
        self.fc2 = Linear(HIDDEN, OUT)


class NormalisingGCN(TwoLinears):
    def forward(self, x, adj):
        a_hat = adj + torch.eye(adj.size(0))
        degree = a_hat.sum(dim=1)
        d = torch.diag(degree.pow(-0.5))
        a_norm = d @ a_hat @ d
        h = self.fc1(a_norm @ x)
        h = h.relu()
        return self.fc2(a_norm @ h)


class SparseGCN(TwoLinears):
    def forward(self, x, adj):
        h = self.fc1(x)
        h = torch.spmm(adj, h)
        h = torch.relu(h)
        h = self.fc2(h)
        return torch.sparse.mm(adj, h)


class BatchedMean(TwoLinears):
    """Takes (1, N, F) and (1, N, N), and divides after the product."""

    def forward(self, x, adj):
        count = adj.sum(dim=-1, keepdim=True).clamp(min=1)
        h = self.fc1(x)
        h = torch.bmm(adj, h)
        h = h / count
        h = torch.tanh(h)
        return self.fc2(h).squeeze(0)


class NeighbourTable(TwoLinears):
    def forward(self, x, table):
        neighbours = x[table]
        h = neighbours.mean(1)
        h = F.relu(self.fc1(h))
        return self.fc2(h)


def table_means(model, data):
    table = neighbour_table(data)[1].numpy()
    return [np.array([np.bincount(row, minlength=len(table)) / len(row) for row in table])]


# Gathering and scattering along an edge list.


class IndexAdd(TwoLinears):
    def forward(self, x, edge_index):
        src, dst = edge_index
        h = self.fc1(x)
        total = torch.zeros_like(h)
        total.index_add_(0, dst, h[src])
        h = F.relu(h + total)
        return self.fc2(h)


class ScatterAdd(TwoLinears):
    def forward(self, x, edge_index):
        messages = x.index_select(0, edge_index[0])
        index = edge_index[1].unsqueeze(-1).expand(-1, x.size(1))
        total = x.new_zeros(x.shape).scatter_add(0, index, messages)
        h = F.elu(self.fc1(total))
        return self.fc2(h)


class ScatterReduce(TwoLinears):
    def __init__(self, width, reduce):
        super().__init__(width)
        self.reduce = reduce

    def forward(self, x, edge_index):
        src, dst = edge_index
        h = self.fc1(x)
        messages = h[src]
        index = dst.view(-1, 1).expand_as(messages)
        out = torch.zeros(len(x), HIDDEN)
        out = out.scatter_reduce(0, index, messages, self.reduce, include_self=False)
        return self.fc2(out.relu())


class ScaledTwice(TwoLinears):
    """Scales by the degree before the sum and after it."""

    def forward(self, x, edge_index):
        loops = torch.arange(x.size(0))
        src = torch.cat([edge_index[0], loops])
        dst = torch.cat([edge_index[1], loops])
        degree = torch.bincount(dst).float()
        scale = degree.rsqrt().unsqueeze(1)
        h = self.fc1(x)
        h = h * scale
        h = torch.zeros_like(h).index_add(0, dst, h[src])
        h = h * scale
        return self.fc2(F.relu(h))


# Subclasses of MessagePassing.


class TwoLayers(Module):
    def __init__(self, layer, width):
        super().__init__()
        self.first = layer(width, HIDDEN)
        self.second = layer(HIDDEN, OUT)

    def forward(self, x, edge_index):
        h = self.first(x, edge_index)
        h = F.relu(h)
        return self.second(h, edge_index)


class OwnGCN(nn.MessagePassing):
    def __init__(self, width, out):
        super().__init__(aggr="add")
        self.project = Linear(width, out, bias=False)
        self.shift = Parameter(torch.randn(out) / 2)

    def forward(self, x, edge_index):
        loops = torch.arange(len(x)).repeat(2, 1)
        edge_index = torch.cat([edge_index, loops], dim=1)
        src, dst = edge_index
        degree = torch.zeros(len(x)).scatter_add_(0, dst, torch.ones(len(dst)))
        weight = 1 / torch.sqrt(degree[src] * degree[dst])
        h = self.project(x)
        h = self.propagate(edge_index, h=h, weight=weight)
        return h + self.shift

    def message(self, h_j, weight):
        return h_j * weight[:, None]


class OwnSAGE(nn.MessagePassing):
    def __init__(self, width, out):
        super().__init__(aggr="mean")
        self.mine = Linear(width, out)
        self.theirs = Linear(width, out, bias=False)

    def forward(self, x, edge_index):
        around = self.propagate(edge_index, x=x)
        return self.mine(x) + self.theirs(around)


class ConcatSAGE(nn.MessagePassing):
    def __init__(self, width, out):
        super().__init__(aggr="mean")
        self.combine = Linear(2 * width, out)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def update(self, around, x):
        both = torch.cat([x, around], dim=-1)
        h = self.combine(both)
        return F.normalize(h, dim=-1)


class LinearMessage(nn.MessagePassing):
    def __init__(self, width, out):
        super().__init__(aggr="add")
        self.send = Linear(width, out)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_j):
        return self.send(x_j)


def mlp(width, out):
    return torch.nn.Sequential(Linear(width, 5), torch.nn.ReLU(), Linear(5, out))


class EdgeMLP(nn.MessagePassing):
    def __init__(self, width, out):
        super().__init__(aggr="add")
        self.mlp = mlp(2 * width, out)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_i, x_j):
        pair = torch.cat([x_i, x_j], dim=1)
        return self.mlp(pair)


# Attention, and other learned weights of edges.


class Additive(Module):
    """The parameters of GAT's attention."""

    def __init__(self, width, heads=1):
        super().__init__()
        self.lin = Linear(width, heads * HIDDEN, bias=False)
        self.a_dst = Parameter(torch.randn(heads, HIDDEN) / 2)
        self.a_src = Parameter(torch.randn(heads, HIDDEN) / 2)


def additive_over(graph):
    def mixers(model, data):
        H = affine(model.lin, array(data.x))
        return additive(graph(data), H, array(model.a_dst), array(model.a_src))

    return mixers


class DenseAttention(Additive):
    def forward(self, x, adj):
        h = self.lin(x)
        s = h @ self.a_dst.T
        t = h @ self.a_src.T
        scores = F.leaky_relu(s + t.T, 0.2)
        scores = torch.where(adj > 0, scores, torch.full_like(scores, -1e9))
        alpha = F.softmax(scores, dim=1)
        return F.elu(alpha @ h)


class EinsumAttention(Additive):
    def forward(self, x, adj):
        h = self.lin(x).view(len(x), HEADS, HIDDEN)
        s = torch.einsum("ihf,hf->ih", h, self.a_dst)
        t = torch.einsum("jhf,hf->jh", h, self.a_src)
        scores = F.leaky_relu(s[:, None] + t[None], 0.2)
        scores = scores.masked_fill(adj.unsqueeze(-1) == 0, float("-inf"))
        alpha = scores.softmax(dim=1)
        out = torch.einsum("ijh,jhf->ihf", alpha, h)
        return out.reshape(len(x), -1)


class EdgeAttention(Additive):
    """Its softmax is written out."""

    def forward(self, x, edge_index):
        src, dst = edge_index
        h = self.lin(x)
        scores = h[dst] @ self.a_dst[0] + h[src] @ self.a_src[0]
        scores = F.leaky_relu(scores, 0.2)
        weight = torch.exp(scores - scores.max())
        total = torch.zeros(len(x)).index_add_(0, dst, weight)
        alpha = weight / (total[dst] + 1e-16)
        messages = alpha.unsqueeze(-1) * h[src]
        return torch.zeros_like(h).index_add_(0, dst, messages)


class EdgeHeads(Additive):
    """Uses PyG's softmax and scatter, and averages the heads."""

    def forward(self, x, edge_index):
        from torch_geometric.utils import scatter, softmax

        src, dst = edge_index
        h = self.lin(x).view(-1, HEADS, HIDDEN)
        s = (h * self.a_dst).sum(-1)
        t = (h * self.a_src).sum(-1)
        scores = F.leaky_relu(s[dst] + t[src], 0.2)
        alpha = softmax(scores, dst, num_nodes=len(x))
        messages = h[src] * alpha.unsqueeze(-1)
        out = scatter(messages, dst, dim=0, dim_size=len(x))
        return out.mean(dim=1)


class DotProductAttention(Module):
    def __init__(self, width):
        super().__init__()
        self.query = Linear(width, HEADS * HIDDEN)
        self.key = Linear(width, HEADS * HIDDEN)
        self.value = Linear(width, HEADS * HIDDEN)
        self.merge = Linear(HEADS * HIDDEN, OUT)

    def forward(self, x, adj):
        q = self.query(x).view(-1, HEADS, HIDDEN).permute(1, 0, 2)
        k = self.key(x).view(-1, HEADS, HIDDEN).permute(1, 2, 0)
        v = self.value(x).view(-1, HEADS, HIDDEN).permute(1, 0, 2)
        scores = torch.matmul(q, k) / HIDDEN**0.5
        scores = scores.masked_fill(adj == 0, -1e9)
        alpha = torch.softmax(scores, dim=-1)
        out = torch.matmul(alpha, v)
        out = out.transpose(0, 1).flatten(1)
        return self.merge(out)


def dot_product_heads(model, data):
    X = array(data.x)
    return dot_product(looped(data), affine(model.query, X), affine(model.key, X))


class SparseGates(Module):
    """Builds a sparse matrix of learned values."""

    def __init__(self, width):
        super().__init__()
        self.lin = Linear(width, OUT)
        self.gate = Linear(2 * width, 1)

    def forward(self, x, edge_index):
        src, dst = edge_index
        pair = torch.cat([x[dst], x[src]], dim=1)
        values = torch.sigmoid(self.gate(pair)).squeeze(1)
        indices = torch.stack([dst, src])
        adj = torch.sparse_coo_tensor(indices, values, (len(x), len(x)), check_invariants=True)
        return torch.sparse.mm(adj, self.lin(x))


def gates(model, data):
    X = array(data.x)
    scores = np.array([[affine(model.gate, np.r_[mine, theirs])[0] for theirs in X] for mine in X])
    return [adjacency(data) / (1 + np.exp(-scores))]


# Deeper arrangements.


class InitialResidual(Module):
    """After GCNII: each layer mixes in the first features, and its weights stay close to I."""

    def __init__(self, width):
        super().__init__()
        self.encode = Linear(width, HIDDEN)
        self.layers = torch.nn.ModuleList(Linear(HIDDEN, HIDDEN, bias=False) for _ in range(3))
        self.decode = Linear(HIDDEN, OUT)

    def forward(self, x, adj):
        h = h0 = F.relu(self.encode(x))
        for depth, layer in enumerate(self.layers, start=1):
            beta = 0.5 / depth
            h = adj @ h
            h = 0.9 * h + 0.1 * h0
            h = (1 - beta) * h + beta * layer(h)
            h = F.relu(h)
        return self.decode(h)


class Jumping(Module):
    def __init__(self, width, mode):
        super().__init__()
        self.mode = mode
        self.convs = torch.nn.ModuleList(nn.GCNConv(size, HIDDEN) for size in (width, HIDDEN))
        self.head = Linear(2 * HIDDEN if mode == "cat" else HIDDEN, OUT)

    def forward(self, x, edge_index):
        states = []
        for conv in self.convs:
            x = conv(x, edge_index).relu()
            states.append(x)
        if self.mode == "cat":
            return self.head(torch.cat(states, dim=1))
        h, _ = torch.stack(states).max(dim=0)
        return self.head(h)


class ResidualBlock(Module):
    def __init__(self, width):
        super().__init__()
        self.encode = Linear(width, HIDDEN)
        self.norm = torch.nn.LayerNorm(HIDDEN)
        self.conv = nn.SAGEConv(HIDDEN, HIDDEN)
        self.head = Linear(HIDDEN, OUT)

    def forward(self, x, edge_index):
        x = self.encode(x)
        h = self.norm(x)
        h = self.conv(h, edge_index)
        h = F.gelu(h)
        h += x
        return self.head(h)


class Embedded(Module):
    """Has no features: it learns a row for each node."""

    def __init__(self, nodes):
        super().__init__()
        self.embedding = torch.nn.Embedding(nodes, HIDDEN)
        self.conv = nn.GCNConv(HIDDEN, OUT)

    def forward(self, ids, edge_index):
        h = self.embedding(ids)
        return self.conv(h, edge_index)


# A row for each graph.


class SummedGIN(Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.GINConv(mlp(width, HIDDEN), eps=0.25, train_eps=True)
        self.head = Linear(HIDDEN, OUT)

    def forward(self, x, edge_index, batch):
        h = self.conv(x, edge_index).tanh()
        pooled = nn.global_add_pool(h, batch)
        return self.head(pooled)


class Encoded(Module):
    """The parameters of the models that differ only in what follows their GCNConv."""

    def __init__(self, width):
        super().__init__()
        self.conv = nn.GCNConv(width, HIDDEN)
        self.head = Linear(HIDDEN, OUT)


class Pooled(Encoded):
    def __init__(self, width, pool):
        super().__init__(width)
        self.pool = pool

    def forward(self, x, edge_index, batch):
        h = self.conv(x, edge_index).relu()
        pooled = self.pool(h, batch)
        return self.head(pooled)


class WholeMean(Encoded):
    """Takes all nodes as one graph, and returns a vector."""

    def forward(self, x, edge_index):
        x = self.conv(x, edge_index).relu()
        x = x.mean(0)
        return self.head(x)


class AttentionPooled(Encoded):
    def __init__(self, width):
        super().__init__(width)
        self.score = Linear(HIDDEN, 1)

    def forward(self, x, edge_index, batch):
        from torch_geometric.utils import softmax

        h = self.conv(x, edge_index).relu()
        alpha = softmax(self.score(h), batch)
        pooled = nn.global_add_pool(alpha * h, batch)
        return self.head(pooled)


def attention_pooling(model, data):
    scores = affine(model.score, first_gcn(model, data))
    return [*gcn(model, data), softmax_over(membership(data), scores.T)]


class TopK(Encoded):
    def __init__(self, width):
        super().__init__(width)
        self.select = nn.TopKPooling(HIDDEN, ratio=0.6)
        self.coarse = nn.GraphConv(HIDDEN, HIDDEN)

    def forward(self, x, edge_index, batch):
        h = self.conv(x, edge_index).relu()
        h, edge_index, _, batch, _, _ = self.select(h, edge_index, batch=batch)
        h = self.coarse(h, edge_index).relu()
        pooled = nn.global_mean_pool(h, batch)
        return self.head(pooled)


class SoftClusters(Module):
    """After DiffPool: takes all nodes as one graph, and coarsens it to two clusters."""

    def __init__(self, width):
        super().__init__()
        self.embed = Linear(width, HIDDEN)
        self.assign = Linear(width, 2)
        self.coarse = Linear(HIDDEN, OUT)

    def forward(self, x, adj):
        h = adj @ x
        z = F.relu(self.embed(h))
        s = F.softmax(self.assign(h), dim=-1)
        clusters = s.t() @ z
        links = s.t() @ adj @ s
        clusters = links @ self.coarse(clusters)
        return clusters.sum(dim=0, keepdim=True)


# Scores of links.


class DotLinks(Encoded):
    def forward(self, x, edge_index):
        h = self.conv(x, edge_index).relu()
        z = self.head(h)
        s, t = edge_index
        return (z[s] * z[t]).sum(-1)


class MLPLinks(Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.SAGEConv(width, HIDDEN)
        self.decode = mlp(2 * HIDDEN, 1)

    def forward(self, x, edge_index):
        z = self.conv(x, edge_index)
        pair = torch.cat([z[edge_index[0]], z[edge_index[1]]], dim=-1)
        return self.decode(pair).view(-1)


class AllLinks(Encoded):
    def forward(self, x, edge_index):
        h = self.conv(x, edge_index).relu()
        z = self.head(h)
        return torch.sigmoid(z @ z.T)


def sized(model, *options):
    return lambda width, nodes: model(width, *options)


def twice(layer):
    return lambda width, nodes: TwoLayers(layer, width)


HAND_WRITTEN = {
    "dense": Case(sized(DenseGCN), dense_normalised, gcn),
    "dense_normalising": Case(sized(NormalisingGCN), dense, gcn_plus_identity),
    "sparse": Case(sized(SparseGCN), sparse_normalised, gcn),
    "batched": Case(sized(BatchedMean), batch_of_one, means),
    "neighbour_table": Case(sized(NeighbourTable), neighbour_table, table_means),
    "index_add": Case(sized(IndexAdd), mixers=sums),
    "scatter_add": Case(sized(ScatterAdd), mixers=sums),
    "scatter_mean": Case(sized(ScatterReduce, "mean"), mixers=means),
    "scatter_max": Case(sized(ScatterReduce, "amax")),
    "scaled_twice": Case(sized(ScaledTwice), mixers=gcn_plus_identity),
    "own_gcn": Case(twice(OwnGCN), mixers=gcn_plus_identity),
    "own_sage": Case(twice(OwnSAGE), mixers=means),
    "concat_sage": Case(twice(ConcatSAGE), mixers=means),
    "linear_message": Case(twice(LinearMessage), mixers=sums),
    "edge_mlp": Case(twice(EdgeMLP)),
    "dense_attention": Case(sized(DenseAttention), dense_looped, additive_over(looped)),
    "einsum_attention": Case(sized(EinsumAttention, HEADS), dense_looped, additive_over(looped)),
    "dot_product_attention": Case(sized(DotProductAttention), dense_looped, dot_product_heads),
    "edge_attention": Case(sized(EdgeAttention), mixers=additive_over(adjacency)),
    "edge_heads": Case(sized(EdgeHeads, HEADS), mixers=additive_over(adjacency)),
    "sparse_gates": Case(sized(SparseGates), mixers=gates),
    "initial_residual": Case(sized(InitialResidual), dense_normalised, gcn),
    "jumping_cat": Case(sized(Jumping, "cat"), mixers=gcn),
    "jumping_max": Case(sized(Jumping, "max"), mixers=gcn),
    "residual_block": Case(sized(ResidualBlock), mixers=means),
    "embedding": Case(
        lambda width, nodes: Embedded(nodes),
        lambda data: (torch.arange(len(data.x)), data.edge_index),
        gcn,
    ),
    "gin_add_pool": Case(
        sized(SummedGIN),
        with_batch,
        lambda model, data: [adjacency(data), membership(data)],
        "graph",
    ),
    "mean_pool": Case(
        sized(Pooled, nn.global_mean_pool),
        with_batch,
        lambda model, data: [*gcn(model, data), averaged(membership(data))],
        "graph",
    ),
    "max_pool": Case(sized(Pooled, nn.global_max_pool), with_batch, gcn, "graph"),
    "whole_mean": Case(
        sized(WholeMean),
        edge_list,
        lambda model, data: [*gcn(model, data), averaged(np.ones((1, len(data.x))))],
        "graph",
    ),
    "attention_pool": Case(sized(AttentionPooled), with_batch, attention_pooling, "graph"),
    "top_k": Case(sized(TopK), with_batch, gcn, "graph"),
    "soft_clusters": Case(sized(SoftClusters), dense_normalised, gcn, "graph"),
    "dot_links": Case(sized(DotLinks), mixers=gcn, rows="edge"),
    "mlp_links": Case(sized(MLPLinks), mixers=means, rows="edge"),
    "all_links": Case(sized(AllLinks), mixers=gcn),
}

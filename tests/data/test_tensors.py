"""Graphs from PyTorch's tensors."""

import numpy as np
import pytest
from helpers import edges_of, pyg, random_adjacency
from numpy.testing import assert_array_equal

from gcntrace import GcntraceError, Graph, forward


def test_an_integer_tensor_is_an_edge_index():
    torch, _ = pyg()
    for pairs in ([(0, 1)], [(0, 2), (1, 3)], [(0, 1), (1, 2), (2, 3)]):
        graph = Graph(edges=torch.tensor(pairs).T, directed=True)
        assert edges_of(graph) == {f"{s}-{t}": 1 for s, t in pairs}
    assert Graph(edges=torch.zeros(2, 0, dtype=int), features=torch.eye(2)).nodes == ("0", "1")


def test_a_list_or_an_array_has_an_edge_to_a_row():
    rows = [[0, 1, 2], [1, 2, 3]]
    for edges in (rows, np.array(rows)):
        graph = Graph(edges=edges)
        assert edges_of(graph) == {"0-1": 2, "1-2": 3}
        assert "edge_index" in graph.notes[0]
    assert not Graph(edges=[(0, 1, 2), (1, 2, 3)]).notes


def test_rows_of_features_that_no_edge_names_are_isolated():
    graph = Graph(edges=[(0, 2)], features=[[1], [2], [3], [4]])
    assert (graph.nodes, edges_of(graph)) == (("0", "1", "2", "3"), {"0-2": 1})
    with pytest.raises(GcntraceError, match="features are 3×1"):
        Graph(edges=[(0, 7)], features=[[1], [2], [3]])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("size", [5, 250])
def test_tensors_as_matrices(size):
    torch, _ = pyg()
    A = random_adjacency(np.random.default_rng(0), size, directed=True)
    dense, x = torch.tensor(A), torch.rand(size, 2, requires_grad=True)
    for adjacency in (dense.bfloat16(), dense.to_sparse(), dense.to_sparse_csr()):
        graph = Graph(adjacency, x, directed=True)
        assert_array_equal(graph.adjacency @ np.eye(size), A)
        assert_array_equal(graph.features, x.detach().numpy())


def test_a_dgl_graph_is_refused_by_name():
    class DGLGraph:
        pass

    with pytest.raises(GcntraceError, match=r"DGLGraph.*g\.edges\(\)"):
        Graph(DGLGraph())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_rows_of_an_adj_t_are_the_targets():
    torch, _ = pyg()
    from torch_geometric.data import Data

    adj_t = torch.tensor([[0.0, 0, 0], [2, 0, 0], [0, 3, 0]])
    for sparse in (adj_t.to_sparse(), adj_t.to_sparse_csr()):
        graph = forward(Data(torch.eye(3), adj_t=sparse)).graph
        assert edges_of(graph) == {"0-1": 2, "1-2": 3}
        assert_array_equal(graph.adjacency, adj_t.T)


def test_the_types_in_edge_attr_delete_no_edge():
    torch, _ = pyg()
    from torch_geometric.data import Data

    for types in (torch.tensor([0, 1]), torch.tensor([0.0, 2.0]), torch.tensor([1, 2])):
        graph = forward(Data(torch.eye(3), torch.tensor([[0, 1], [1, 2]]), types)).graph
        assert edges_of(graph) == {"0-1": 1, "1-2": 1}

"""Advice works when it is followed. Each test takes it from the printed message itself."""

import re
import shlex

import numpy as np
import pytest
from helpers import pyg, random_graph

import gcntrace
from gcntrace.system import limits

PROBE = "probe.csv --weights probe.weights.json"
DRAWN = "probe.csv --init glorot"


def advice(pattern, message):
    found = re.search(pattern, message)
    assert found, message
    return found[1]


def refusal(function, *arguments, **options):
    with pytest.raises(gcntrace.GcntraceError) as error:
        function(*arguments, **options)
    return str(error.value)


@pytest.mark.parametrize(
    ("theirs", "meant", "pattern", "again"),
    [
        (f"{PROBE} --convention dgl", PROBE, r"again with (--convention \w+)", PROBE + " {}"),
        (
            f"{PROBE} --layers gcn,tanh,gcn",
            PROBE,
            r"activation is (\S+)\. .* name it in --activation",
            PROBE + " --activation {}",
        ),
        (
            f"{PROBE} --layers gcn,leaky-relu,gcn",
            PROBE,
            r"activation is (\S+)\. .* name it in .*--formula",
            PROBE + " --formula 'Â {}(Â X W0 + b0) W1 + b1'",
        ),
        (
            f"{PROBE} --layers gcn,leaky-relu:slope=0.2,gcn",
            PROBE,
            r"activation is (\S+)\. .* name it in --layers$",
            PROBE + " --layers gcn,{},gcn",
        ),
        (
            f"{DRAWN} --layers sage:2:aggr=max",
            f"{DRAWN} --layers sage:2",
            r"add (\S+) to sage in --layers",
            DRAWN + " --layers sage:2{}",
        ),
        (PROBE, "probe.csv", r"(--weights)", "probe.csv {} probe.weights.json"),
        (f"{DRAWN} --dims 2", DRAWN, r"(--dims)", DRAWN + " {} 2"),
        (f"{DRAWN} --layers gat:2", f"{DRAWN} --layers gat", r"(--layers)", DRAWN + " {} gat:2"),
    ],
)
def test_check_agrees_once_its_advice_is_followed(cli, samples, theirs, meant, pattern, again):
    cli(f"forward {theirs} -o out.csv")
    result = cli.run(f"check {meant} --against out.csv", code=None)
    assert result.exit_code
    followed = again.format(advice(pattern, " ".join(result.output.split())))
    assert "agrees" in cli("check --against out.csv", *shlex.split(followed))


def test_the_sample_that_a_pass_names_reveals_every_mistake(cli):
    cli("forward -o out.csv")
    cli(advice(r"run: gcntrace (.*)", cli("check --against out.csv")))
    cli(f"forward {PROBE} --last-activation none -o out.csv")
    assert "revealed each" in cli(f"check {PROBE} --against out.csv")


@pytest.mark.parametrize("model", [{}, {"formula": "A X W"}])
def test_the_intermediates_that_it_asks_for_narrow_it_down(model):
    trace = gcntrace.forward(**model)
    wrong = {key: 3 * matrix.values + 1 for key, matrix in trace.items()}
    line = advice(r"(np\.savez.*)", repr(gcntrace.check(against=wrong["H1"], **model)))
    exec(re.sub(r"(\w+)=\.\.\.", r"\1=wrong['\1']", line), {"np": np, "wrong": wrong})
    check = gcntrace.check(against=advice(r'"(.*)"', line), **model)
    assert check.first_difference == advice(r"(\w+)=", line)


@pytest.mark.parametrize(
    ("size", "formula", "pattern"),
    [
        (7, "A / D", r"as in (.*?),"),
        (7, "A / D", r", (D\S+) or"),
        (7, "A / D", r" or (.*)\.$"),
        (300, "A^3", r"narrow matrix, as in (.*?),"),
        (300, "H H^T", r"edges, as in (.*)\.$"),
    ],
)
def test_the_formulas_that_errors_suggest_run(monkeypatch, size, formula, pattern):
    graph = random_graph(0, size)
    monkeypatch.setattr(limits, "CELLS", 20_000)
    message = refusal(gcntrace.forward, graph, formula=formula)
    gcntrace.forward(graph, formula=advice(pattern, message))


@pytest.mark.parametrize(
    ("layers", "limit", "pattern", "again"),
    [
        ("sage:2:aggr=max", 20_000, r"such as (\S+), before", "{},sage:2:aggr=max"),
        ("sgc:2:k=4", 100_000, r"smaller (K)", "sgc:2:k=1"),
    ],
)
def test_a_limit_on_a_layer_says_how_to_stay_within_it(monkeypatch, layers, limit, pattern, again):
    X = np.random.default_rng(0).random((300, 1000)) < 0.02
    graph = gcntrace.Graph(random_graph(0, 300).adjacency, 1.0 * X)
    monkeypatch.setattr(limits, "CELLS", limit)
    word = advice(pattern, refusal(gcntrace.forward, graph, layers=layers))
    gcntrace.forward(graph, layers=again.format(word))


@pytest.fixture
def live():
    """A Data, and a model whose layers are sage:aggr=sum,relu,sage:aggr=sum."""
    torch, nn = pyg()
    from torch_geometric.data import Data

    torch.manual_seed(0)
    data = Data(torch.randn(4, 3), torch.tensor([[0, 1, 2, 3], [1, 2, 1, 1]]))
    return data, nn.GraphSAGE(3, 8, num_layers=2, out_channels=2, aggr="sum").eval()


@pytest.mark.parametrize(
    ("stated", "fits"),
    [
        ({"layers": "sage,relu,sage"}, True),
        ({"activation": "tanh", "last_activation": "relu"}, True),
        ({"dims": [5, 2]}, False),
        ({"init": "glorot"}, False),
        ({"repeat": 2}, False),
        ({"formula": "A X W"}, False),
    ],
)
def test_a_model_that_is_not_as_stated_is_offered_only_what_works(live, stated, fits):
    data, model = live
    message = refusal(gcntrace.forward, data, weights=model, **stated)
    dropped = re.findall(r"(\w+)=", advice(r"(?:drop|without) (.*?)\.", message))
    gcntrace.forward(data, weights=model, **{k: x for k, x in stated.items() if k not in dropped})
    assert ("gcntrace.check" in message) == ("state_dict" in message) == fits
    if fits:
        assert not gcntrace.check(data, weights=model, **stated)
        weights = eval(advice(r"weights=(\S+)\.$", message), {"model": model})
        gcntrace.forward(data, weights=weights, **stated)


def test_the_layers_that_a_model_is_said_to_run_agree_with_it(live):
    data, model = live
    message = refusal(gcntrace.check, data, weights=model, layers="gcn,relu,gcn")
    assert gcntrace.check(data, weights=model, layers=advice(r"It runs: (\S+)", message))


def test_a_model_that_fails_on_its_inputs_is_traced_by_its_weights(live):
    data, model = live
    options = {"weights": model, "inputs": (data.x,)}
    message = refusal(gcntrace.forward, data, **options)
    del options[advice(r"drop (\w+)=", message)]
    options["weights"] = eval(advice(r"weights=(\S+)\.$", message), {"model": model})
    gcntrace.forward(data, **options)

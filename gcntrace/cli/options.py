"""The options, each written once and listed in groups by `--help`."""

from __future__ import annotations

from typing import Any

import click

from gcntrace.data.reading import MISSING_RULES
from gcntrace.display.output import FORMATS
from gcntrace.graph.edges import DUPLICATES
from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.operators import CONVENTIONS
from gcntrace.models.presets import MODELS
from gcntrace.models.scaling import SCALES

FILE = click.Path(readable=False)  # completes file names; the readers check the file


class Option(click.Option):
    def __init__(self, *names: Any, group: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.group = group


class Command(click.Command):
    """Its help lists the options in their groups."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.params:
            if isinstance(parameter, Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(parameter.group, []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=25)


def group(title: str, *options: tuple[str, str, dict[str, Any]]) -> list[click.Parameter]:
    """Return options from their names, their help and Click's settings."""
    return [
        Option(names.split(), group=title, help=text, **settings)
        for names, text, settings in options
    ]


def _choice(choices: Any, metavar: str = "NAME") -> dict[str, Any]:
    return {"type": click.Choice(list(choices), case_sensitive=False), "metavar": metavar}


def _whole(metavar: str = "N") -> dict[str, Any]:
    return {"type": int, "metavar": metavar}


_FLAG = {"is_flag": True, "default": None}
_EITHER = {"default": None}
_VALUES = {"metavar": "VALUE", "multiple": True}
_PATH = {"type": FILE, "metavar": "FILE"}
_COLUMNS = {"metavar": "COL,...", "multiple": True}

reading = group(
    "Reading",
    ("--features", "A table of nodes. Default: NAME.features.csv.", _PATH),
    ("--id", "Its column of ids, by name or from 1, or none.", {"metavar": "COLUMN"}),
    ("--categorical", "Its columns to take as categories.", _COLUMNS),
    ("--ignore", "Its columns to leave out.", _COLUMNS),
    ("--columns", "The edge list's columns, by name or from 1.", {"metavar": "S,T[,WEIGHT]"}),
    ("--matrix", "The table is the adjacency matrix.", _FLAG),
    ("--directed/--undirected", "Default: as the file says.", _EITHER),
    ("--two-mode/--one-mode", "Whether the ends are two kinds of node.", _EITHER),
    ("--duplicates", "Repeated edges: auto (default), max or sum.", _choice(DUPLICATES, "RULE")),
    ("--missing", "Missing features: error, zero or mean.", _choice(MISSING_RULES, "RULE")),
    ("--blank", 'The only marks for no label or node; "" for none.', _VALUES),
    ("--encoding", "Of the files, if not UTF-8: gbk, cp1252, utf-16.", {"metavar": "NAME"}),
)
showing = group(
    "Showing",
    ("--show", "Only these steps, such as A_hat,H*; or none.", {"metavar": "KEY,..."}),
    ("--explain", "Work out one cell, such as A:0,1.", {"metavar": "KEY:ROW,COL"}),
    ("--node", "Follow one node through every step.", {"metavar": "ID"}),
    ("--exact/--decimal", "Exact values in every step, or in none.", _EITHER),
    ("--digits", "Decimals to print. Default: 4.", _whole()),
    ("--full", "Print large matrices whole.", _FLAG),
    ("--format form", "text, ascii, json, markdown, latex, html or csv.", _choice(FORMATS)),
    ("-o --output", ".html .svg .tex .md .json .npz .csv .xlsx .gexf .txt", _PATH),
    ("--seed", "Fixes everything random. Default: 0.", _whole()),
)
layers = group(
    "Model",
    ("--dims", "For a plain GCN: each layer's width, such as 16,7.", {"metavar": "D1,D2,..."}),
    (
        "--layers",
        "For other layers: a list such as gat:8:heads=2,elu,linear:3, of gcn, sage, gat, gin, "
        "cheb, sgc, pagerank (APPNP's propagation), linear, batchnorm, residual and activations.",
        {"metavar": "LIST"},
    ),
    ("--formula", 'For any other model: as on paper, "relu(D^-1 A H W)".', {"metavar": "TEXT"}),
    (
        "--let",
        "Give a name in --formula a number, a [[matrix]], a file or a formula.",
        {"metavar": "NAME=VALUE", "multiple": True},
    ),
    ("--repeat", "Run the layers N times over.", _whole()),
    ("--init", "Weights: a number, identity, or glorot for random.", {"metavar": "VALUE"}),
    (
        "--weights",
        "An .npz, .pt, .safetensors, .json, or CSV per layer.",
        _PATH | {"multiple": True},
    ),
    (
        "--activation",
        "relu (default), elu, leaky-relu, sigmoid, tanh, softmax or none.",
        _choice(ACTIVATIONS),
    ),
    (
        "--last-activation",
        "The last layer's, if it differs; log-softmax too.",
        _choice(ACTIVATIONS),
    ),
    ("--convention", "paper, pyg, dgl or pygcn. Default: the weights'.", _choice(CONVENTIONS)),
)
powers = group(
    "Laplacian",
    ("-k", "The highest power. Default: N, at most 10.", _whole("K")),
    ("--normalized", "Use L = I - D^-1/2 A D^-1/2.", _FLAG),
    ("--spectrum", "Add L's eigenpairs and a filter's response.", _FLAG),
)
filtering = group(
    "Laplacian",
    ("--filter", "Trace S = h0 X + h1 L X + ..., such as 1,-0.25.", {"metavar": "H0,H1,..."}),
)
training = group(
    "Training",
    (
        "--labels",
        "A node,label[,split] file, or a column. Default: the column label, or NAME.labels.csv.",
        {"type": FILE, "metavar": "[FILE|COLUMN]", "is_flag": False, "flag_value": ""},
    ),
    ("--unlabelled", "A label that stands for none.", _VALUES),
    (
        "--model",
        "For a ready-made classifier: ridge, laplacian, gcn or appnp. Default: auto, which picks.",
        _choice(("auto", *MODELS)),
    ),
    ("--epochs", "Steps of training; 0 only applies the weights.", _whole()),
    ("--lr", "The learning rate.", {"type": float, "metavar": "X"}),
    ("--scale", "Features: auto (default), none, rows or columns.", _choice(SCALES, "RULE")),
    ("--balanced", "Weigh the classes equally, however rare.", _FLAG),
    ("--backward", "Also trace the gradients and one step of descent.", _FLAG),
    ("--save", "Keep the model in an .npz, for --weights.", _PATH),
)
checking = group(
    "Checking",
    (
        "--against",
        "Your output as .npy, CSV or text (- to paste it), or an .npz of steps by key.",
        _PATH | {"required": True},
    ),
)

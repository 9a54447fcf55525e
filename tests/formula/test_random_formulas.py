"""Seeded random formulas agree with NumPy, and no text ends in a traceback."""

import os
import random
import re

import numpy as np
import pytest
from helpers import random_graph
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values

ROUNDS = int(os.environ.get("GCNTRACE_FUZZ", "40"))


class Writer:
    """Gives a formula of a wanted shape as text, together with NumPy's value of it."""

    def __init__(self, graph, seed):
        self.pick, self.numbers = random.Random(seed).choice, np.random.default_rng(seed)
        self.A, self.X = storage.dense(graph.adjacency), graph.features
        self.N, self.F = self.X.shape
        self.weights = {}

    def matrix(self, rows, columns, depth):
        if not depth:
            return self.leaf(rows, columns)
        rule = self.pick([self.product] * 3 + [self.entrywise] * 2 + [self.function, self.other])
        return rule(rows, columns, depth - 1)

    def leaf(self, rows, columns):
        A, X, I = self.A, self.X, np.eye(self.N)
        if rows != columns:
            return ("X", X) if rows == self.N else ("X.T", X.T)
        if rows == self.F:
            return "(Xᵀ X)", X.T @ X
        d, looped = A.sum(1), (A + I).sum(1)
        inverse = np.divide(1, d, out=0 * d, where=d != 0)
        leaves = {"A": A, "I": I, "L": np.diag(d) - A, "Ã": A + I, "A^2": A @ A, "A^T": A.T}
        leaves |= {"D^-1": np.diag(inverse), "D^1/2": np.diag(d**0.5), "(X X^T)": X @ X.T}
        leaves |= {"A_hat": (A + I) / np.sqrt(np.outer(looped, looped))}
        leaves |= {
            "(I + L)^-1": np.linalg.inv(I + leaves["L"]),
            "(ones ones^T/N)": 0 * I + 1 / self.N,
        }
        powers = np.exp(X @ X.T) * (A + I != 0)
        leaves |= {"softmax(X X^T, Ã)": powers / powers.sum(1, keepdims=True)}
        leaves |= {"(sum_{k=0}^2 A^k/2^k)": I + A / 2 + A @ A / 4}
        leaves |= {"diag(colsum(A_tilde))^-1/2": np.diag((A + I).sum(0) ** -0.5)}
        return self.pick(list(leaves.items()))

    def product(self, rows, columns, depth):
        inner = self.pick([self.N, self.F])
        (a, x), (b, y) = self.matrix(rows, inner, depth), self.matrix(inner, columns, depth)
        return f"({a}{self.pick([' ', ' @ '])}{b})", x @ y

    def entrywise(self, rows, columns, depth):
        (a, x), (b, y) = self.matrix(rows, columns, depth), self.matrix(rows, columns, depth)
        return self.pick([(f"({a} + {b})", x + y), (f"({a} - {b})", x - y), (f"({a}*{b})", x * y)])

    def function(self, rows, columns, depth):
        a, x = self.matrix(rows, columns, depth)
        powers = np.exp(x - x.max(1, keepdims=True))
        return self.pick(
            [
                (f"relu({a})", np.maximum(x, 0)),
                (f"tanh({a})", np.tanh(x)),
                (f"softmax({a})", powers / powers.sum(1, keepdims=True)),
                (f"(-({a})/3)", -x / 3),
                (f"({a} - colmean({a}))", x - x.mean(0)),
                (f"(rowsum({a}) * {a})", x.sum(1, keepdims=True) * x),
                (f"({a} / (2 + abs({a})))", x / (2 + abs(x))),
                (f"log(1 + exp(tanh({a})))", np.log1p(np.exp(np.tanh(x)))),
                (f"sqrt(1 + {a} * {a})", np.sqrt(1 + x * x)),
                (f"max({a} - colmax({a}), -0.7)", np.maximum(x - x.max(0), -0.7)),
                (f"({a} / (1 + norm({a})))", x / (1 + np.linalg.norm(x))),
                (f"({a} / (1 + tr(({a})^T {a})))", x / (1 + (x * x).sum())),
            ]
            if "W" not in a
            else [(f"relu({a})", np.maximum(x, 0)), (f"(0.5 {a})", x / 2)]
        )

    def other(self, rows, columns, depth):
        if columns == self.N:
            a, x = self.matrix(columns, rows, depth)
            return f"({a})^T", x.T
        (a, x), (b, y) = self.matrix(rows, columns, depth), self.leaf(rows, columns)
        key = f"W{len(self.weights)}"
        self.weights[key] = self.numbers.normal(size=(2 * columns, columns))
        return f"(concat({a}, {b}) {key})", np.c_[x, y] @ self.weights[key]


@pytest.mark.parametrize("size", [5, 210])
def test_random_formulas_match_numpy(size):
    graph = random_graph(size, size, directed=True)
    for seed in range(ROUNDS):
        writer = Writer(graph, seed)
        text, expected = writer.matrix(*(writer.pick([size, size, 3]) for _ in "rc"), depth=3)
        trace = gcntrace.forward(graph, formula=text, weights=writer.weights or None)
        *_, result = trace.values()
        scale = max(np.abs(expected).max(), 1)
        assert_allclose(result, expected, atol=1e-8 * scale, err_msg=text)
        assert [step.key for step in trace.order if step.key] == list(trace), text

        found = trace.explain(result.key, 1, 1)
        if found.shares and found.shares.split is result.step:
            total = found.shares.by_node.sum() + found.bias
            assert total == pytest.approx(found.value, abs=1e-8 * scale), text


def in_latex(text):
    text = re.sub(r"\^(-?)1/2", r"^{\1\\frac{1}{2}}", text).replace("^-1", "^{-1}")
    text = re.sub(r"\b([A-Z])_(hat|tilde)", r"\\\2{\1}", text).replace("Ã", r"\tilde A")
    text = re.sub(r"\bW(\d+)", r"W^{(\1)}", re.sub(r"\.T|\^T|ᵀ", r"^{\\top}", text))
    text = re.sub(r"\b([AXDLIW])\b", r"\\mathbf{\1}", text)
    text = re.sub(r"\b([a-z]+)\((?!\d+\))", r"\\operatorname{\1}\\!(", text)
    commands = {"*": r" \odot ", "@": r"\cdot", "ones": r"\mathbf{1}", "sum_": r"\sum\limits_"}
    for plain, command in (commands | {"(": r"\left(", ")": r"\right)"}).items():
        text = text.replace(plain, command)
    return text


def test_latex_and_plain_spellings_agree():
    graph = random_graph(5, 5, directed=True)
    for seed in range(ROUNDS):
        writer = Writer(graph, seed)
        text, _ = writer.matrix(5, writer.pick([5, 3]), depth=1 + seed % 2)
        if len(in_latex(text)) <= 1000:
            plain, latex = (
                gcntrace.forward(graph, formula=x, weights=writer.weights or None)
                for x in (text, in_latex(text))
            )
            assert list(plain) == list(latex), text
            assert_allclose(latex[latex.output.key], plain[plain.output.key], err_msg=text)


@pytest.mark.parametrize("size", [5, 210])
def test_random_formulas_train_with_the_right_gradients(size):
    graph = random_graph(size, size, directed=True)
    for seed in range(ROUNDS // 4):
        writer = Writer(graph, seed)
        text = f"G = X W99; tanh({writer.matrix(size, 3, depth=2)[0].replace('X', 'G')}/9) W100 + G"
        labels = {0: "a", 1: "b", 2: "c"}
        fit = gcntrace.fit(graph, labels=labels, formula=text, dims=3, epochs=2, backward=True)
        trace, nudge = fit.trace, 1e-8 * writer.numbers.normal(size=(3, 3))
        up, down = (
            Values({**trace.numbers.inputs, "W99": fit.weights["W99"] + x})[trace.step("Loss")]
            for x in (nudge, -nudge)
        )
        change = (trace["dW99"].values * nudge).sum()
        assert change == pytest.approx((up - down)[0, 0] / 2, rel=1e-3, abs=1e-13), text


MATRICES = [
    "A",
    "A",
    "X",
    "X",
    "H",
    "W",
    "V",
    "b",
    "I",
    "D",
    "L",
    "Â",
    "Ã",
    "W0",
    "b1",
    "P",
    "2",
    "0",
    "1e99",
]
OTHERS = "+ - * / @ ( ) [ ] , ; = P= ^T ᵀ ^2 ^-1 ^1/2 ^-1/2 ^ ⁽ˡ⁾ ⁽ _ ' ~ . \\ % $ é \0 😀 ² ٣"
OTHERS += r" { } | ‖ \frac \sum \sum_{k=0}^2 _k _{t+1} ^{(k)} \hat \sqrt"
OTHERS += r" ∈ N ones \\ X'= F_{t+1}= Σ"
CALLS = [
    "exp",
    "log",
    "tr",
    "norm",
    "inv",
    "max",
    "colmax",
    "sqrt",
    "relu",
    "σ",
    "softmax",
    "rowsum",
    "colsum",
    "colmean",
    "diag",
    "concat",
]


def any_text(pick, depth):
    if not depth:
        return pick(MATRICES)
    a, b = any_text(pick, depth - 1), any_text(pick, pick(range(depth)))
    forms = [f"{a} {b}", a + b, f"{a}{pick('+-*')}{b}", f"{pick(CALLS)}({a})", f"({a})^T", a]
    return pick([*forms, f"concat({a},{b})", f"P={a};P {b}", a + pick(OTHERS.split()) + b])


@pytest.mark.parametrize("count", [ROUNDS, pytest.param(10 * ROUNDS, marks=pytest.mark.slow)])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_no_text_ends_in_a_traceback(width, count):
    graph, pick, worked = random_graph(0, 3, width), random.Random(width).choice, 0
    for _ in range(count):
        text = any_text(pick, pick([1, 2, 3]))
        try:
            trace = gcntrace.forward(graph, formula=text, node=1)
            worked += 1
            trace.save(pick(["out.txt", "out.html", "out.tex", "out.json"]))
            trace.save("out.txt", explain=f"{list(trace)[-1]}:0,0")
            str(gcntrace.fit(graph, labels={0: "a", 1: "b"}, formula=text, epochs=1, backward=True))
        except gcntrace.GcntraceError as error:
            assert "\n" not in str(error)
        except Exception as error:
            error.add_note(f"The formula: {text}")
            raise
    assert worked > count / 10

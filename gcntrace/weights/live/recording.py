"""Running a model once, and writing down what it does to the features.

Forward hooks show its graph layers. A torch function mode shows what is done between them.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from gcntrace.algebra.storage import Array
from gcntrace.data.pyg import as_array, pyg_class, usual_arguments
from gcntrace.errors import GcntraceError, clipped

# Of a matrix's largest value, by the bytes of the model's numbers: a few layers' rounding.
_TOLERANCES = {8: 1e-9, 4: 5e-5, 2: 3e-2}


@dataclass(eq=False)
class Call:
    """A function or a graph layer, applied to something that came from the features."""

    name: str
    where: str  # for messages
    result: Array | None = None  # if it has a row for each node
    arguments: tuple[Any, ...] = ()  # with a Call for each that came from the features
    keywords: Mapping[str, Any] = field(default_factory=dict)
    sources: list[Call] = field(default_factory=list)
    module: Any = None

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        if position < len(self.arguments):
            return self.arguments[position]
        return self.keywords.get(name, default)


class Recording(NamedTuple):
    calls: list[Call]  # in order
    output: Any  # the tensor
    last: Call | None  # that made it, unless it does not come from the features
    notes: list[str]
    tolerance: float
    has_graph_layers: bool  # of PyG, or built on it


def record(model: Any, data: Any, inputs: Any = None) -> Recording:
    """Run the model as in `eval()`, record its calls, and leave it as it was."""
    import torch

    if any(map(torch.nn.parameter.is_lazy, model.parameters())):
        raise GcntraceError("the model has lazy layers with no weights yet. Run it once first.")
    arguments, keywords = usual_arguments(model, data) if inputs is None else _split(inputs)
    notes = []
    if any(module.training for module in model.modules()):
        notes.append("The model is in training mode. It was run as after eval(), with no dropout.")

    recorder = _Recorder(model, data.num_nodes)
    for x in _features_among([*arguments, *keywords.values()], data):
        recorder.start(x)
    with _restored(model), torch.no_grad(), torch.random.fork_rng(devices=[]):
        model.eval()
        with recorder.watching(), _explained(is_usual=inputs is None):
            output = model(*arguments, **keywords)

    if isinstance(output, tuple | list) and output:
        notes.append(f"The model returns {len(output)} values; the first is taken as its output.")
        output = output[0]
    if not torch.is_tensor(output):
        raise GcntraceError(f"the model returns a {type(output).__name__}, not a tensor.")
    sizes = {x.element_size() for x in (output, *model.parameters()) if x.is_floating_point()}
    return Recording(
        recorder.calls,
        output,
        recorder.source_of(output),
        notes,
        tolerance=_TOLERANCES.get(min(sizes, default=8), 0),
        has_graph_layers=any(map(_is_graph_layer, model.modules())),
    )


def _is_graph_layer(module: Any) -> bool:
    return isinstance(module, pyg_class("nn", "MessagePassing"))


def _split(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, dict):
        return (), inputs
    return (tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)), {}


def _features_among(arguments: list[Any], data: Any) -> list[Any]:
    """Find x among the arguments. A square one is more likely an adjacency."""
    tensors = [getattr(given, "x", given) for given in arguments]
    rows = [x for x in tensors if getattr(x, "ndim", 0) == 2 and hasattr(x, "is_floating_point")]
    rows = [x for x in rows if x.is_floating_point() and len(x) == data.num_nodes]
    rows.sort(key=lambda x: (x is not data.x, x.shape[1] == data.num_nodes))
    return [x for x in (data.x, *rows[:1]) if x is not None]


@contextmanager
def _restored(model: Any) -> Iterator[None]:
    """Put back each module's attributes: its mode, and whatever it caches when it runs."""
    before = [(module, dict(vars(module))) for module in model.modules()]
    try:
        yield
    finally:
        for module, attributes in before:
            vars(module).clear()
            vars(module).update(attributes)


@contextmanager
def _explained(*, is_usual: bool) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        how = "x and edge_index, or the Data" if is_usual else "these inputs"
        cause = clipped(" ".join(str(error).split()), 120)
        raise GcntraceError(
            f"the model fails on {how} ({type(error).__name__}: {cause}). Give its arguments as "
            "inputs=(…), or only its weights as weights=model.state_dict()."
        ) from error


class _Recorder:
    def __init__(self, model: Any, size: int) -> None:
        self._model, self._size = model, size
        self.calls: list[Call] = []
        self._made: dict[int, tuple[Any, Call]] = {}  # keeps each tensor, so its id is not reused
        self._inside = ["the model"]
        self._layers: list[Call] = []  # the graph layers that are running
        self._is_paused = False

    def start(self, x: Any) -> None:
        self._note(x, Call("x", "the features"))

    def source_of(self, value: Any) -> Call | None:
        return self._made[id(value)][1] if id(value) in self._made else None

    @contextmanager
    def watching(self) -> Iterator[None]:
        import torch

        recorder = self

        class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
            def __torch_function__(
                self, function: Any, types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                return recorder._run(function, args, kwargs or {})

        with ExitStack() as hooks:
            if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
                # Else torch.compile would compile the recorder too.
                hooks.enter_context(torch.compiler.set_stance("force_eager"))
            for path, module in self._model.named_modules():
                if isinstance(module, torch.jit.ScriptModule):  # it takes no hooks
                    continue
                enter, leave = partial(self._enter, path), self._leave
                hooks.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(leave))
            with Mode():
                yield

    def _run(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self._is_paused:
            return function(*arguments, **keywords)
        name = function.__name__.strip("_")
        call = self._call(name, f"{name} in {self._inside[-1]}", arguments, keywords)
        result = function(*arguments, **keywords)
        for part in result if isinstance(result, tuple | list) else [result]:
            if call.sources and hasattr(part, "detach"):
                self._note(part, replace(call))
        return result

    def _enter(self, path: str, module: Any, arguments: Any, keywords: Any) -> None:
        kind = type(module).__name__
        self._inside.append(f"{path} ({kind})" if path else kind)
        if self._layers and self._is_network_of(module, self._layers[-1]):
            self._note(arguments[0], self._layers[-1])
            self._is_paused = False
        elif _is_graph_layer(module) and not self._is_paused:
            call = self._call(kind, self._inside[-1], arguments, keywords)
            self._layers.append(replace(call, module=module))
            self._is_paused = True

    def _leave(self, module: Any, arguments: Any, result: Any) -> None:
        self._inside.pop()
        if self._layers and self._layers[-1].module is module:
            call = self._layers.pop()
            if self._is_paused:  # else its network has run in the open, and made the result
                self._note(result[0] if isinstance(result, tuple) else result, call)
            self._is_paused = False

    @staticmethod
    def _is_network_of(module: Any, layer: Call) -> bool:
        """Return whether it is the network to which a GIN layer hands its sum of neighbours."""
        return type(layer.module) is pyg_class("nn", "GINConv") and module is layer.module.nn

    def _call(self, name: str, where: str, arguments: Any, keywords: Mapping[str, Any]) -> Call:
        values = [*arguments, *keywords.values()]
        flat = [x for value in values for x in (value if type(value) in (list, tuple) else [value])]
        return Call(
            name,
            where,
            arguments=tuple(self.source_of(x) or x for x in arguments),
            keywords={key: self.source_of(x) or x for key, x in keywords.items()},
            sources=[source for source in map(self.source_of, flat) if source],
        )

    def _note(self, tensor: Any, call: Call) -> None:
        was_paused, self._is_paused = self._is_paused, True
        if tensor.ndim == 2 and len(tensor) == self._size:
            call.result = as_array(tensor)
        self._is_paused = was_paused
        self.calls.append(call)
        self._made[id(tensor)] = tensor, call

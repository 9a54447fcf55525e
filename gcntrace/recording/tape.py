"""Writing down each operation that PyTorch dispatches, with the module and the line that ran it."""

from __future__ import annotations

import linecache
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from types import FrameType
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value

SAME = {"alias", "clone", "detach", "_to_copy", "_coalesce", "_to_dense", "_to_sparse"}
SAME |= {"_to_sparse_csr", "_to_sparse_csc"}
# These only move numbers about.
MOVES = {"view", "_unsafe_view", "squeeze", "unsqueeze", "expand", "t", "transpose", "permute"}
MOVES |= {"select", "slice", "split", "split_with_sizes", "unsafe_split", "unbind", "diagonal"}
MOVES |= {"repeat", "flip", "roll"}

_SHAPE_ONLY = {"zero", "fill", "_indices", "indices", "_nnz"}
_ESCAPES = {"numpy", "__array__", "tolist"}
_PLUMBING = (
    "torch.",
    "torch_geometric.nn.aggr",
    "torch_geometric.nn.conv.message_passing",
    "torch_geometric.nn.dense.linear",
)
_MOST_UNFUSED = 4_000  # nodes up to which fused attention is run in steps, which need N×N
_MOST_KEPT = 2**22  # numbers in a table of edges; a larger one is made again if it is needed


class Kind(Enum):
    CONSTANT = auto()  # it depends on the graph at most
    WEIGHT = auto()  # a parameter, or a part of one
    LIVE = auto()


@dataclass(eq=False, repr=False)
class Call:
    """One call of a module."""

    path: str
    module: Any
    outer: Call | None
    code: str  # the line that called it
    first: Op | None = None  # its first argument
    result: Op | None = None
    given: dict[str, Op] = field(default_factory=dict)  # its tensors, by position or keyword

    @property
    def label(self) -> str:
        kind = type(self.module).__name__
        return f"{self.path} ({kind})" if self.path else kind

    @property
    def owner(self) -> Call:
        """Return the call that a reader would say ran this: a layer's Linear is its layer's."""
        if self.outer is None or not is_plumbing(self.module):
            return self
        owner = self.outer.owner
        is_in_layer = owner.outer or hasattr(owner.module, "propagate")
        return owner if is_in_layer or not list(self.module.parameters()) else self


def is_plumbing(module: Any) -> bool:
    return type(module).__module__.startswith(_PLUMBING)


@dataclass(eq=False, repr=False)
class Op:
    """One tensor as it was at one moment. Each tensor among its arguments is an Op too."""

    name: str
    kind: Kind
    shape: tuple[int, ...]
    tensor: Any  # None if it was too large to keep
    function: Any = None
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    place: int = 0  # among the function's results
    call: Call | None = None
    code: str = ""
    is_choice: bool = False  # it holds positions that were found from the numbers, as by a sort
    may_be_stale: bool = False  # its memory has been written to since

    def __getitem__(self, name: str) -> Any:
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, Any]:
        declared = self.function._schema.arguments if self.function else []
        given = zip((x.name for x in declared), self.arguments, strict=False)
        return {x.name: x.default_value for x in declared} | dict(given) | self.keywords

    @cached_property
    def sources(self) -> list[Op]:
        return [x for x in leaves([self.arguments, self.keywords]) if isinstance(x, Op)]

    def has_tag(self, name: str) -> bool:
        """Return whether PyTorch marks the function so, or its twin that is not in place."""
        twins = [self.function]
        if self.function and (packet := getattr(sys.modules["torch"].ops.aten, self.name, None)):
            twins.append(getattr(packet, self.function._overloadname, None))
        return any(tag.name == name for x in twins if x for tag in x.tags)

    def run(self, tensor_of: Callable[[Op], Any], function: Any = None) -> Any:
        """Return what the function gives on other tensors."""
        arguments, keywords = _mapped((self.arguments, self.keywords), Op, tensor_of)
        return leaves((function or self.function)(*arguments, **keywords))[self.place]

    def as_tensor(self) -> Any:
        return self.run(Op.as_tensor) if self.tensor is None else self.tensor

    @property
    def value(self) -> Value:
        """Return the numbers, in the model's precision and mostly in its own memory."""
        return numbers_of(self.as_tensor())

    @property
    def origin(self) -> Op:
        """Return what it is a plain view or a copy of."""
        is_same = self.name in {*SAME, "view", "squeeze", "unsqueeze", "expand"} and self.sources
        return self.sources[0].origin if is_same else self


def numbers_of(tensor: Any) -> Value:
    tensor = getattr(tensor, "_data", tensor).detach().cpu()  # PyG's EdgeIndex wraps its tensor
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if str(tensor.layout) == "torch.strided" or tensor.ndim != 2 or tensor.dense_dim():
        return tensor.to_dense().resolve_conj().numpy()
    entries = tensor.to_sparse_coo().coalesce()
    rows, columns = entries.indices().numpy()
    return storage.from_entries(rows, columns, entries.values().numpy(), tuple(tensor.shape))


def leaves(tree: Any) -> list[Any]:
    if isinstance(tree, dict):
        tree = list(tree.values())
    return [x for part in tree for x in leaves(part)] if isinstance(tree, list | tuple) else [tree]


def _mapped(tree: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _mapped(x, kind, change) for key, x in tree.items()}
    if isinstance(tree, list | tuple):
        return [_mapped(x, kind, change) for x in tree]
    return change(tree) if isinstance(tree, kind) else tree


class Tape:
    """Tensors are known by where they lie in memory, and are copied only before a write."""

    def __init__(self, model: Any, nodes: int) -> None:
        import torch

        self._torch, self._model, self._nodes = torch, model, nodes
        self.ops: list[Op] = []
        self.calls = [Call("", model, None, "")]
        self.read_out: list[Op] = []  # as Python numbers, by item()
        self._running = self.calls[0]
        self._latest: dict[Any, tuple[Op, Any]] = {}
        self._readers: dict[int, list[Op]] = defaultdict(list)  # of each block of memory
        self._originals: list[tuple[Any, Any]] = []
        self._writers: dict[int, Op] = {}
        self._escaped: list[Op] = []  # to NumPy or Python, with nothing back from there yet
        classes = (kind for x in model.modules() for kind in type(x).__mro__)
        self._files = {x.__module__ for x in classes if not x.__module__.startswith(_PLUMBING)}
        for name, buffer in model.named_buffers():
            self.start(buffer, name, Kind.CONSTANT)
        for name, parameter in model.named_parameters():
            self.start(parameter, name, Kind.WEIGHT)

    def start(self, tensor: Any, name: str, kind: Kind) -> Op:
        return self._note(tensor, Op(name, kind, tuple(tensor.shape), tensor))

    def op_of(self, tensor: Any) -> Op:
        if (found := self._latest.get(self._address(tensor))) is None:
            return self.start(tensor, "", Kind.CONSTANT)
        op = found[0]
        if not op.may_be_stale or _are_equal(op.value, numbers_of(tensor)):
            return op
        # It was changed through a view, as by h[0] = 0, or outside PyTorch.
        writer = self._writers.get(self._memory(tensor))
        sources = [op, writer] if writer else [op]
        is_live = any(x.kind is not Kind.CONSTANT for x in sources)
        edit = Op("edit", Kind.LIVE if is_live else op.kind, op.shape, tensor.clone())
        edit.arguments, edit.call, edit.code = tuple(sources), sources[-1].call, sources[-1].code
        edit.may_be_stale = True
        return self._note(tensor, edit)

    def arrived(self, tensor: Any) -> Op:
        """Note a tensor that is made from NumPy or a list: perhaps from those that went there."""
        op = Op("", Kind.CONSTANT, tuple(tensor.shape), tensor)
        if self._escaped and tensor.numel() > 1:
            op.name, op.kind, op.arguments = "outside", Kind.LIVE, tuple(self._escaped)
            self._escaped = []
        op.call, op.code = self._running, self._code()
        return self._note(tensor, op)

    def _note(self, tensor: Any, op: Op) -> Op:
        address = self._address(tensor)
        self._latest[address] = op, tensor if isinstance(address, int) else None  # keeps its id
        self._readers[self._memory(tensor)].append(op)
        self.ops.append(op)
        return op

    def _is_plain(self, tensor: Any) -> bool:
        is_own = type(tensor) in (self._torch.Tensor, self._torch.nn.Parameter)
        return is_own and tensor.layout == self._torch.strided and tensor.numel() > 0

    def _address(self, tensor: Any) -> Any:
        if not self._is_plain(tensor):
            return id(tensor)
        return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype

    def _memory(self, tensor: Any) -> int:
        return int(tensor.untyped_storage().data_ptr()) if self._is_plain(tensor) else id(tensor)

    def _protect(self, tensor: Any) -> None:
        """Copy all that lies in a tensor's memory, which is about to change."""
        for op in self._readers.pop(self._memory(tensor), []):
            if op.tensor is not None and not op.may_be_stale:
                own, op.tensor = op.tensor, op.tensor.clone()
                if not (op.function or op.call):  # it was there before the run
                    self._originals.append((own, op.tensor))
            op.may_be_stale = True

    def _dispatch(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        Tensor, schema = self._torch.Tensor, function._schema
        name = function.overloadpacket.__name__.removesuffix("_")
        if name == "lift_fresh":  # its memory is new, whatever lay there before
            self.arrived(arguments[0])
            return function(*arguments)
        sources, options = _mapped((arguments, keywords), Tensor, self.op_of)
        given = dict(zip((x.name for x in schema.arguments), arguments, strict=False)) | keywords
        written = [x.name for x in schema.arguments if x.alias_info and x.alias_info.is_write]
        changed = [x for x in leaves([given.get(x) for x in written]) if isinstance(x, Tensor)]
        for tensor in changed:
            self._protect(tensor)

        result = function(*arguments, **keywords)
        code = self._code()
        if name == "_local_scalar_dense" and sources[0].kind is Kind.LIVE:
            self.read_out.append(sources[0])
        for place, tensor in enumerate(leaves(result)):
            if isinstance(tensor, Tensor):
                op = Op(name, Kind.LIVE, tuple(tensor.shape), tensor, function, tuple(sources))
                op.keywords, op.place, op.call, op.code = options, place, self._running, code
                _classify(op, tensor)
                is_large = tensor.numel() > _MOST_KEPT and op.shape[0] > self._nodes
                if is_large and not changed and not op.has_tag("nondeterministic_seeded"):
                    op.tensor = None
                self._note(tensor, op)
                if changed:
                    self._writers[self._memory(tensor)] = op
        return result

    def _escape(self, tensor: Any) -> None:
        op = self.op_of(tensor)
        if op.kind is not Kind.CONSTANT:
            self._escaped.append(op)
        self._protect(tensor)

    def _code(self) -> str:
        """Return the innermost line that is running in a file that defines one of the modules."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "_run_model":
            if frame.f_globals.get("__name__") in self._files:
                line = linecache.getline(frame.f_code.co_filename, frame.f_lineno, frame.f_globals)
                return line.strip()
            frame = frame.f_back
        return ""

    def _enter(self, path: str, module: Any, arguments: Any, keywords: Any) -> None:
        if module is self._model and len(self.calls) == 1 and not self.calls[0].given:
            call = self.calls[0]
        else:
            call = self._running = Call(path, module, self._running, self._code())
            self.calls.append(call)
        with self._paused():
            for key, x in chain(enumerate(arguments), keywords.items()):
                if isinstance(x, self._torch.Tensor):
                    call.given[str(key)] = self.op_of(x)
        call.first = next((x for x in call.given.values() if x.kind is not Kind.CONSTANT), None)

    def _leave(self, module: Any, arguments: Any, result: Any) -> None:
        tensors = [x for x in leaves(result) if isinstance(x, self._torch.Tensor)]
        with self._paused():
            self._running.result = self.op_of(tensors[0]) if tensors else None
        self._running = self._running.outer or self._running

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """Keep the tape's own work off the tape."""
        torch = self._torch
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            yield

    @contextmanager
    def undoing_writes(self) -> Iterator[None]:
        """Put back the inputs, weights and buffers that the model has written to."""
        try:
            yield
        finally:
            for tensor, numbers in list(self._originals):
                if self._is_plain(tensor) and not _are_equal(*map(numbers_of, (tensor, numbers))):
                    self._protect(tensor)
                    tensor.copy_(numbers)

    @contextmanager
    def recording(self) -> Iterator[None]:
        from torch.utils._python_dispatch import TorchDispatchMode

        torch, tape = self._torch, self
        may_compile = "torch._dynamo" in sys.modules

        class Operations(TorchDispatchMode):  # type: ignore[misc]
            @classmethod
            def _should_skip_dynamo(cls) -> bool:  # to skip it, PyTorch takes seconds to import it
                return may_compile

            def __torch_dispatch__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
                if torch.is_inference_mode_enabled():  # which leaves whole what autograd splits
                    with self:
                        result = function.decompose(*args, **kwargs)
                    if result is not NotImplemented:
                        return result
                return tape._dispatch(function, args, kwargs)

        class Escapes(torch.overrides.TorchFunctionMode):  # type: ignore[misc,name-defined]
            def __torch_function__(
                self, function: Any, _: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                if getattr(function, "__name__", "") in _ESCAPES:
                    with tape._paused():
                        tape._escape(args[0])
                        return function(*args, **kwargs or {})
                return function(*args, **kwargs or {})

        with ExitStack() as hooks:
            if may_compile:  # else torch.compile would compile the tape too
                hooks.enter_context(torch._dynamo.config.patch(disable=True))
            if may_compile and hasattr(torch.compiler, "set_stance"):  # or run what it has compiled
                hooks.enter_context(torch.compiler.set_stance("force_eager"))
            if self._nodes <= _MOST_UNFUSED:
                attention = import_module("torch.nn.attention")
                hooks.enter_context(attention.sdpa_kernel(attention.SDPBackend.MATH))
            for path, module in self._model.named_modules():
                if not isinstance(module, torch.jit.ScriptModule):  # which takes no hooks
                    enter = partial(self._enter, path)
                    hooks.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
                    hooks.enter_context(module.register_forward_hook(self._leave, always_call=True))
            with Escapes(), Operations():
                yield


def _classify(op: Op, tensor: Any) -> None:
    """Set its kind. What a model does with positions that it chose counts as the graph's."""
    is_moved = op.name in MOVES or op.name in SAME
    for index in leaves([op["indices"]]) if op.name.strip("_").startswith("index") else ():
        if index and index.kind is Kind.LIVE and index.as_tensor().element_size() == 1:
            index.is_choice = True  # a mask
    sources = [x for x in op.sources if x.kind is not Kind.CONSTANT and 0 not in x.shape]
    sources = [x for x in sources if is_moved or not x.is_choice]
    is_new = op.name.startswith("new_") or op.name.endswith("_like")
    if not sources or is_new or (op.name in _SHAPE_ONLY and len(op.sources) == 1):
        op.kind = Kind.CONSTANT
    elif is_moved:
        op.kind, op.is_choice = sources[0].kind, sources[0].is_choice
    else:
        op.is_choice = str(tensor.dtype) == "torch.int64"


def _are_equal(a: Value, b: Value) -> bool:
    return a.shape == b.shape and np.array_equal(storage.dense(a), storage.dense(b), equal_nan=True)

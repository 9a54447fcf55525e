"""Giving a model's steps their layers, keys and symbols."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import chain, count

from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Input
from gcntrace.algebra.operations.arithmetic import Product, Sum, Transpose
from gcntrace.algebra.operations.entrywise import Same
from gcntrace.algebra.operations.recorded import Pairs
from gcntrace.algebra.steps import Step, subscript, superscript, walk
from gcntrace.errors import counted
from gcntrace.layers.base import Layer
from gcntrace.layers.operators import Operators
from gcntrace.layers.scope import Scope, key_of
from gcntrace.models.model import Model
from gcntrace.models.presets import Preset
from gcntrace.recording.layers import Part
from gcntrace.recording.lowering import Lowering
from gcntrace.recording.matrices import Caption
from gcntrace.recording.readings import Reading, matrix_named, needed
from gcntrace.recording.tape import Call, is_plumbing
from gcntrace.recording.tensors import settled
from gcntrace.weights.keys import numbered

# How the titles begin of the steps that make a layer, and of those that only round one off.
_WORK = "mix", "pool", "look up", "take the"
_FINISH = "add", "subtract the mean", "standardise", "rescale", "scale each", "random"
_MOST_WRITTEN = 6  # operations in one term
_INPUTS = Role.FEATURES, Role.DESCRIPTOR
_STORED = {"running_mean": "μ", "running_var": "v"}
_TITLES = {Role.BIAS: "bias", Role.STORED: "given numbers"}


class _AsItRan(Preset):
    name = "recorded"
    hop = "hop"

    def __init__(self, label: str) -> None:
        self._label = label

    def describe(self, model: Model) -> str:
        return f"{self._label}, as it ran"

    def layout(self, model: Model) -> None:
        """Return no layout, since its code is its formula."""


class _Stretch(Layer):
    """It stands for the steps of one numbered block."""

    name = "recorded"

    def shapes(self, output: Step) -> str:
        if not output.rows.is_entities:
            return "The output's rows are neither nodes, edges nor graphs."
        return (
            f"The output has a row for each {output.rows.kind}: {counted(output.rows.size, 'row')}."
        )


@dataclass(frozen=True, kw_only=True)
class RecordedModel(Model):
    """It is no list of layers, so it has its steps from the start."""

    steps: list[Step] = field(compare=False)

    def __post_init__(self) -> None:
        """Set no limits, since it has run."""

    def formula(self, nodes: Axis) -> list[Step]:
        return self.steps


class Naming:
    """It builds the steps again, each with a name, and with our layers where those fit."""

    def __init__(self, at: Lowering, reading: Reading, derived: dict[Step, Part | str]) -> None:
        self._at, self._reading, self._derived = at, reading, derived
        self._graph = Operators(at.nodes, reading.convention)
        self._needed = needed(at.output, derived)
        self._users: dict[Step, list[Step]] = {step: [] for step in self._needed}
        for step in self._needed:
            part = derived.get(step)
            for operand in [part.start] if isinstance(part, Part) else step.operands:
                self._users[operand].append(step)
        self.captions = self._choose_shown()
        self._blocks = self._find_blocks()
        self.inputs = {**reading.inputs, **at.inputs}
        self.new: dict[Step, Step] = {}
        self.shown: dict[Step, list[Step]] = {}  # the named steps for each of the model's
        self._taken = {"H0"}
        self._rebuild()

    def model(self, label: str) -> RecordedModel:
        steps = [*self._graph.built.values(), *chain.from_iterable(self.shown.values())]
        return RecordedModel(
            preset=_AsItRan(label),
            features=self._reading.graph.feature_names,
            layers=(_Stretch(),) * len(self._blocks),
            convention=self._reading.convention,
            steps=[step for step in steps if not step.is_given],
        )

    def _choose_shown(self) -> dict[Step, Caption]:
        at = self._at
        captions = {
            x: words
            for x, words in at.captions.items()
            if x in self._users and x.role not in _INPUTS
        }
        for step, words in list(captions.items()):
            for term in [x for x in step.operands if x in captions]:
                if title := self._joint_title(term, step, captions):
                    captions[step] = words._replace(letter=captions.pop(term).letter, title=title)
        matrices = {x for x, found in self._derived.items() if isinstance(found, str)}
        shown = {
            x: y
            for x, y in captions.items()
            if (y.letter or x in self._derived) and x not in matrices
        }
        if at.output.is_given or at.output in matrices:
            at.output = at.output.apply(Same())
            self._needed.append(at.output)
            self._users[at.output] = []
        last = shown.pop(at.output, None) or Caption(at.recording.output, "H", "output")
        return shown | {at.output: last}

    def _joint_title(self, term: Step, total: Step, captions: dict[Step, Caption]) -> str:
        """Return the title of a sum with this product written in it, if they are one thought."""
        if self._users[term] != [total] or not self._derived.keys().isdisjoint((term, total)):
            return ""
        inner, outer = captions[term], captions[total]
        if outer.title == "add the bias":
            return inner.title if type(term.operation) is Product else ""
        if not inner.op.code == outer.op.code != "":
            return ""
        if inner.letter == "Q" and outer.title.startswith("sum of"):
            return f"multiply, then the {outer.title}"
        is_short = len(walk([term], known=captions.keys() - {term})) <= _MOST_WRITTEN
        is_added = inner.letter == "G" and isinstance(total.operation, Sum)
        return "mix features and add" if is_added and is_short else ""

    def _call_of(self, step: Step) -> Call:
        part = self._derived.get(step)
        call = part.call if isinstance(part, Part) else self.captions[step].op.call
        return (call or self._at.recording.calls[0]).owner

    def _find_blocks(self) -> list[list[Step]]:
        """End a block where one step hands on all of its work: after a module or an activation."""
        steps = [step for step in self.captions if not step.is_given]
        places = {step: place for place, step in enumerate(steps)}
        last_use = dict(places)
        for step in reversed(self._needed):
            users = self._users[step]
            last_use[step] = max((places.get(x, last_use.get(x, 0)) for x in users), default=0)
        working = [
            x for x in steps if x in self._derived or self.captions[x].title.startswith(_WORK)
        ]

        blocks: list[list[Step]] = [[]]
        for place, step in enumerate(steps):
            block = blocks[-1]
            if block and step in self._derived:  # our layer takes its keys from its number
                blocks.append([])
            elif set(working) & set(block) and places[working[-1]] >= place:
                following = next(x for x in steps[place:] if x.operands or x is steps[-1])
                is_handed_on = all(last_use[x] < place for x in block[:-1] if x.operands)
                if is_handed_on and self._ends(block[-1], following):
                    blocks.append([])
            blocks[-1].append(step)
        return blocks

    def _ends(self, step: Step, following: Step) -> bool:
        call, words = self._call_of(step), self.captions[following]
        if step.is_relation or step.rows.kind == "edge" or not step.operands:
            return False
        if following.operation.activates or words.title.startswith(_FINISH):
            return False
        if step not in walk([following], known=self.captions.keys() - {step, following}):
            return False  # it works beside this step, not on it
        after = self._call_of(following)
        is_result = step.operation.activates or "graph" in (step.rows.kind, following.rows.kind)
        if call.outer:  # it is a module's work
            return after is not call
        return is_result or not (after is call or is_plumbing(after.module))

    def _rebuild(self) -> None:
        for number, block in enumerate(self._blocks):
            letters = {step: self._letter(step) for step in block}
            ahead = {block[-1]: "H"}
            if block[-1].operation.activates and block[-1].operands[0] in letters:
                ahead[block[-1].operands[0]] = "Z"
            twins = Counter(x for step, x in letters.items() if step not in ahead)
            for step in block:
                for x in walk([step], known=self.new):
                    if x in self._users and x is not step:
                        self.new[x] = self._copy(x, number)
                new, shown = self._copy(step, number), self.shown.setdefault(step, [])
                part = self._derived.get(step)
                title = part.layer.title if isinstance(part, Part) else self.captions[step].title
                if not new.key:
                    letter, role = ahead.get(step, letters[step]), self._role(step, ahead)
                    is_twin = step not in ahead and twins[letter] > 1
                    new = self._named(new, letter, number + (step in ahead), is_twin=is_twin)
                    new = replace(
                        new, title=f"Layer {number + 1}: {title}", role=role, layer=number
                    )
                    shown.append(new)
                self.new[step] = new

    def _letter(self, step: Step) -> str:
        letter = "Y" if step in self._derived else self.captions[step].letter
        return "E" if step.rows.kind == "edge" and letter in "YFTQGK" else letter

    def _role(self, step: Step, ahead: dict[Step, str]) -> Role:
        if step.is_relation and any(_mixes_by(x, step) for x in self._users[step]):
            return Role.MIXER
        return {"H": Role.HIDDEN, "Z": Role.SCORE}.get(ahead.get(step, ""), Role.OTHER)

    def _named(self, step: Step, letter: str, number: int, *, is_twin: bool) -> Step:
        parts = count(1) if is_twin else chain([None], count(2))
        part = next(x for x in parts if key_of(letter, number, x) not in self._taken)
        self._taken.add(key := key_of(letter, number, part))
        return step.named(key, letter + (subscript(part) if part else "") + superscript(number))

    def _copy(self, step: Step, number: int) -> Step:
        found = self._derived.get(step)
        if isinstance(found, str):
            return matrix_named(found, self._graph)
        if found:
            return self._apply(found, number)
        operands = tuple(self.new[x] for x in step.operands)
        if isinstance(step.operation, Transpose) and operands[0].key:
            return operands[0].T  # which gives it a symbol
        new = replace(
            step, operands=operands, rows=settled(step.rows), columns=settled(step.columns)
        )
        return self._weight(step, new, number) if step.role in (Role.WEIGHT, Role.STORED) else new

    def _apply(self, part: Part, number: int) -> Step:
        H = self.new[part.start]
        scope = Scope(
            self._graph,
            [H] * (number + 1),
            shown=self.shown.setdefault(part.result, []),
            taken=self._taken,
        )
        self.inputs |= {numbered(letter, number): x for letter, x in part.matrices.items()}
        result = self._reading.counting(part.layer)(H, scope)
        self._taken.update(x.key for x in walk([result], known={H}))
        return result

    def _weight(self, old: Step, new: Step, number: int) -> Step:
        """Return a weight under its own name, and with a letter that says how it is used."""
        letter, role = "W", Role.WEIGHT
        if old.role is Role.STORED:
            letter, role = _STORED.get(old.key.rpartition(".")[2], "C"), old.role
        elif old.rows is SINGLE:
            is_added = all(isinstance(x.operation, Sum) for x in self._users[old])
            letter, role = ("b", Role.BIAS) if is_added else ("w", Role.COEFFICIENT)
        symbol = self._named(new, letter, number, is_twin=False).symbol
        key = old.key.removeprefix("weight ")
        if "." not in key and (key[0].isupper() or any(map(str.isdigit, key))):
            key = f"self.{key}"  # it might be the key of a step
        self.inputs[key] = self.inputs.pop(old.key)
        new = replace(new, operation=Input(key, new.rows, new.columns))
        title = f"Layer {number + 1}: {_TITLES.get(role, 'weights')}"
        return new.named(key, symbol, title, role=role, layer=number)


def _mixes_by(user: Step, matrix: Step) -> bool:
    is_hidden = isinstance(matrix.operation, Pairs)
    return type(user.operation) is Product and user.operands[0] is matrix and not is_hidden

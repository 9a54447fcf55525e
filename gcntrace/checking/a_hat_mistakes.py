"""The known mistakes in building Â, which every layer that uses it shares."""

from __future__ import annotations

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.entrywise import Degrees, Inverse, InverseRoot, Same
from gcntrace.algebra.steps import Step, given, rewrite
from gcntrace.checking.mistake import Change, Context, Mistake


def _left_factor(A_hat: Step) -> Step:
    left = A_hat.operands[0]
    return left if left.key else left.operands[0]


def _looped(A_hat: Step) -> Step:
    """Ã, the way round that the convention has it."""
    left, right = A_hat.operands
    return right if left.key else left.operands[1]


def _without_loops(step: Step) -> Step:
    """The step as it would be with no I added. Its Ã loses its key, since it is not shown."""

    def change(x: Step) -> Step:
        if x.role is Role.IDENTITY:
            return 0 * x
        return x.unnamed() if x.role is Role.LINKS else x

    return rewrite([step], change)[step]


def _inverse_degrees(context: Context) -> Step:
    return context.steps["D_tilde"].apply(Inverse())


def _by_rows(A_hat: Step, context: Context) -> Step:
    return _inverse_degrees(context) @ _looped(A_hat)


def _by_columns(A_hat: Step, context: Context) -> Step:
    return _looped(A_hat) @ _inverse_degrees(context)


def _without_root(A_hat: Step, context: Context) -> Step:
    return _by_rows(A_hat, context) @ _inverse_degrees(context)


def _elementwise(A_hat: Step, _: Context) -> Step:
    left, looped, right = _left_factor(A_hat), _looped(A_hat), A_hat.operands[1]
    return left * looped if right is looped else left * looped * right


def _subtracted_from_identity(A: Step) -> Step:
    return given("I", A.rows, A.rows).unnamed() - A.unnamed()


def _normalised_laplacian(A_hat: Step, _: Context) -> Step:
    A = _without_loops(_looped(A_hat))
    root = A.apply(Degrees()).apply(InverseRoot())
    return _subtracted_from_identity(root @ A @ root)


def _in_a_hat(id: str, change: Change, what: str, fix: str) -> Mistake:
    return Mistake(id=id, role=Role.MIXER, keys=("A_hat",), changes=(change,), what=what, fix=fix)


NO_SELF_LOOPS = Mistake(
    id="no-self-loops",
    role=Role.IDENTITY,
    changes=(lambda I, _: 0 * I,),
    what="no self-loops are added",
    fix="use A + I, not A; in PyG's layers, add_self_loops=True",
    renames=False,
)
DOUBLE_SELF_LOOPS = Mistake(
    id="double-self-loops",
    role=Role.IDENTITY,
    changes=(lambda I, _: 2 * I,),
    what="self-loops are added twice: Ã = A + 2I",
    fix="add I once; GCNConv adds it for you, and improved=True adds 2I",
    renames=False,
)
A_HAT_MISTAKES = (
    NO_SELF_LOOPS,
    DOUBLE_SELF_LOOPS,
    Mistake(
        id="degree-from-a",
        role=Role.DEGREES,
        keys=("D_tilde", "D_out"),
        changes=(lambda D, _: _without_loops(D),),
        what="the degrees are taken from A instead of Ã",
        fix="d = (A + I).sum(1)",
    ),
    _in_a_hat(
        "row-normalized",
        _by_rows,
        what="rows are normalised: Â = D̃^-1 Ã",
        fix="scale both sides by the inverse root: d[:, None]**-0.5 * (A + I) * d**-0.5",
    ),
    _in_a_hat(
        "column-normalized",
        _by_columns,
        what="columns are normalised: Â = Ã D̃^-1",
        fix="scale both sides by the inverse root; (A + I) / d divides only the columns",
    ),
    _in_a_hat(
        "not-normalized",
        lambda A_hat, _: _looped(A_hat).apply(Same()),
        what="nothing is normalised: Â = Ã",
        fix="multiply Ã by D̃^-1/2 on both sides; in GCNConv, normalize=True",
    ),
    _in_a_hat(
        "inverse-degree-both-sides",
        _without_root,
        what="the square root is missing: Â = D̃^-1 Ã D̃^-1",
        fix="use d**-0.5, not 1/d",
    ),
    _in_a_hat(
        "elementwise-product",
        _elementwise,
        what="the factors of Â are multiplied entry by entry",
        fix="use @, not *, between the matrices",
    ),
    Mistake(
        id="laplacian-for-a-hat",
        role=Role.MIXER,
        keys=("A_hat",),
        changes=(lambda A_hat, _: _subtracted_from_identity(A_hat), _normalised_laplacian),
        what="a normalised Laplacian stands in for Â",
        fix="use D̃^-1/2 Ã D̃^-1/2 itself, not I minus it",
        builds_on=True,
    ),
)

"""Performs a step's operations, and notes which objects each took and gave.

Objects are known by identity, never by value, so two equal numbers keep their own trails.
"""

import ast
import datetime as dt
import operator
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from types import GeneratorType
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.common import apply_if_callable

from agent.core.evaluation import FILENAME
from agent.sandbox.child.workings import rules, unpacking
from agent.sandbox.child.workings.nodes import ARRAYS, LABELLED, Node, Operation, Origins, nodes_in, replaced
from agent.sandbox.child.workings.origins import LostError
from agent.sandbox.child.workings.rewriting import RECORDER, rewritten
from agent.sandbox.child.workings.rules.grouping import GROUPED
from agent.sandbox.child.workings.rules.models import MODEL_LIBRARIES
from agent.sandbox.child.workings.rules.queries import variables_in
from agent.sandbox.child.workings.rules.windows import WINDOWS

LIBRARIES = {"pandas", "numpy", "math", "statistics", "plotly", *MODEL_LIBRARIES}
BUILTINS = {"len", "sum", "min", "max", "round", "abs", "int", "float", "pow", "set", "str", "format"}
ITERATING = {"list", "tuple", "zip", "enumerate", "sorted", "reversed", "map", "iter"}
ACCESSORS = {"loc", "iloc", "at", "iat", "dt", "str", "cat", "plot"}
MUTATING = {"insert", "update"}
SCALARS = (int, float, np.number, dt.date, dt.timedelta, np.datetime64, np.timedelta64)
CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
MOST_OBJECTS = 200_000


class Whole(int):
    """A small whole number with an identity of its own. Python keeps one 37 for every use."""


class Recorder:
    """Rewritten code calls `call`, `method`, `attribute`, `item`, `operate`, `target`, `iterate` and `text`."""

    def __init__(self) -> None:
        self.literals: set[float] = {0, 1}  # the numbers written in the code
        self.written: list[tuple[str, Node]] = []  # each number that was put into text, with that text
        self.plots: list[Operation] = []
        self._nodes: dict[int, tuple[object, Node]] = {}  # The object is kept, or another might get its id.
        self._accessors: dict[int, tuple[object, Any, str]] = {}  # such as `df.loc`, with its owner and name
        self._is_paused = False  # while a library runs, which may call the code's functions for every row

    def rewrite(self, tree: Any) -> Any:
        numbers = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        self.literals |= {number for number in numbers if isinstance(number, int | float)}
        return rewritten(tree)

    def evaluate(self, expression: ast.expr, names: dict[str, Any]) -> Any:
        names[RECORDER] = self
        return eval(compile(self.rewrite(ast.Expression(expression)), FILENAME, "eval"), names)

    def node(self, value: object) -> Node | None:
        _, node = self._nodes.get(id(value), (None, None))
        return None if node and isinstance(value, list | set) and value != node.value else node

    def as_node(self, value: Any) -> Node:
        """The node of an object, or of a list that holds recorded values."""
        if isinstance(value, list | tuple) and not self.node(value):
            value = self.call(pd.Series, self.live(value))
        if node := value if isinstance(value, Node) else self.node(value):
            return node
        raise LostError

    def bind(self, value: Any, rule: Callable[[Node], Origins], operation: Operation | None = None) -> Any:
        """Records the object's origin, and gives it back with an identity of its own."""
        if isinstance(value, bool) or (isinstance(value, float) and np.isnan(value)):
            return value
        if len(self._nodes) > MOST_OBJECTS:
            raise MemoryError
        value = Whole(value) if isinstance(value, int) else value
        self._nodes[id(value)] = value, Node(value.copy() if isinstance(value, list | set) else value, rule, operation)
        return value

    def live(self, recorded: Any) -> Any:
        """Recorded arguments as objects that rewritten code can take, and that lead back to the same nodes."""

        def revive(part: Any) -> Any:
            if not isinstance(part, Node):
                return part
            value = part.value.copy(deep=False) if isinstance(part.value, LABELLED) else part.value
            self._nodes[id(value)] = value, part
            return value

        return replaced(recorded, revive)

    def call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if self._is_paused:
            return function(*arguments, **options)
        name, library = getattr(function, "__name__", ""), _library_of(function)
        if self._is_followed(owner := getattr(function, "__self__", None)):
            return self.method(owner, name, *arguments, **options)
        if library == "builtins" and name in ITERATING:
            return unpacking.collect(self, function, arguments, options)
        if function is dict and len(arguments) == 1 and isinstance(arguments[0], pd.Series):
            return self.method(arguments[0], "to_dict") | options
        if function is Counter and len(arguments) == 1 and isinstance(arguments[0], pd.Series):
            return Counter(self.method(self.method(arguments[0], "value_counts", sort=False, dropna=False), "to_dict"))
        if name == "format" and isinstance(owner, str):
            return self._write(function(*arguments, **options), [*arguments, *options.values()])
        if library in LIBRARIES or (library == "builtins" and name in BUILTINS):
            arguments = tuple([*each] if type(each) in unpacking.ONE_PASS else each for each in arguments)
            return self._record(name, function, arguments, options, library)
        return function(*arguments, **options)

    def method(self, owner: Any, name: str, /, *arguments: Any, **options: Any) -> Any:
        if self._is_paused or not self._is_followed(owner):
            return self.call(getattr(owner, name), *arguments, **options)
        owner, name = self._behind(owner, f".{name}")
        name = name.removeprefix(".")
        if name == "pipe" and callable(arguments[0]):
            return self.call(arguments[0], owner, *arguments[1:], **options)
        if name == "assign":
            frame = self.method(owner, "copy", deep=False)
            for label, value in options.items():
                self.target(frame)[label] = apply_if_callable(value, frame)
            return frame
        if name in ("query", "eval") and arguments and "local_dict" not in options:
            caller = sys._getframe(1)  # where pandas would have looked for `@name`
            visible = {**caller.f_globals, **caller.f_locals}
            options["local_dict"] = {each: visible[each] for each in variables_in(arguments[0]) if each in visible}
        perform = partial(_call_method, name)
        if options.get("inplace") or name in MUTATING:
            in_place = {"inplace": True} if options.pop("inplace", False) else {}
            return self._change(name, partial(perform, **in_place), (owner, *arguments), options)
        return self._record(name, perform, (owner, *arguments), options, _library_of(type(owner)))

    def attribute(self, owner: Any, name: str) -> Any:
        if self._is_paused or not self._is_followed(owner):
            return getattr(owner, name)
        if isinstance(owner, (*LABELLED, *GROUPED)) and not hasattr(type(owner), name) and hasattr(owner, name):
            return self.item(owner, name) if name not in vars(owner) else getattr(owner, name)
        if name in ACCESSORS and isinstance(owner, (*LABELLED, pd.Index)):
            accessor = getattr(owner, name)
            self._accessors[id(accessor)] = accessor, owner, name
            return accessor
        owner, name = self._behind(owner, f".{name}")
        name = name.removeprefix(".")
        return self._record(name, operator.attrgetter(name), (owner,), {}, _library_of(type(owner)))

    def item(self, owner: Any, key: Any) -> Any:
        if self._is_paused or not self._is_followed(owner):
            return owner[key]
        owner, name = self._behind(owner, "[]")
        if isinstance(owner, LABELLED):
            applied = partial(apply_if_callable, obj=owner)
            key = tuple(map(applied, key)) if type(key) is tuple else applied(key)
        return self._record(name, partial(_get_item, name[:-2]), (owner, key), {}, _library_of(type(owner)))

    def operate(self, name: str, *operands: Any) -> Any:
        perform = getattr(operator, f"__{name}__")
        if self._is_paused or any(isinstance(each, list | dict | set) for each in operands[:1]):
            return perform(*operands)
        if isinstance(operands[0], str) and name == "mod":
            return self._write(perform(*operands), operands[1:])
        return self._record(name, perform, operands, {}, "operator")

    def operate_in_place(self, name: str, left: Any, right: Any) -> Any:
        perform = getattr(operator, f"__i{name}__")
        if self._is_paused or not isinstance(left, (*ARRAYS, *SCALARS)):
            return perform(left, right)
        return self._record(name, getattr(operator, f"__{name}__"), (left, right), {}, "operator", instead=perform)

    def target(self, owner: Any) -> Any:
        """What an assignment to one of the owner's items or attributes is made on."""
        is_array = isinstance(owner, ARRAYS) or id(owner) in self._accessors
        return _Target(self._change, self._behind, owner) if is_array and not self._is_paused else owner

    def iterate(self, value: Any) -> Any:
        node = None if self._is_paused else self.node(value)
        return unpacking.iterate(self, value, node) if node else value

    def text(self, *parts: str | tuple[Any, int, str]) -> str:
        """An f-string, from its text and each field's value, conversion and format."""
        texts = (
            part if isinstance(part, str) else format(CONVERSIONS.get(part[1], lambda same: same)(part[0]), part[2])
            for part in parts
        )
        return self._write("".join(texts), [part[0] for part in parts if isinstance(part, tuple)])

    def _write(self, text: str, values: Any) -> str:
        numbers = [] if self._is_paused else [node for node in nodes_in(self._captured(values)) if not node.ndim]
        self.written += [(text, node) for node in numbers if not isinstance(node.value, str)]
        if len(numbers) != 1 or len(text) < 2:  # Python keeps one copy of each single character too.
            return text
        return self.bind(text, rules.derive, Operation("format", str, (numbers[0],), {}, "builtins", self))

    def _is_followed(self, owner: object) -> bool:
        if isinstance(owner, list | set | str):
            return False
        return id(owner) in self._nodes or id(owner) in self._accessors or isinstance(owner, LABELLED)

    def _behind(self, owner: Any, name: str) -> tuple[Any, str]:
        """For `df.loc` and "[]", `df` and "loc[]"."""
        _, owner, accessor = self._accessors.get(id(owner), (None, owner, ""))
        return owner, accessor + name

    def _captured(self, value: Any) -> Any:
        def capture(part: Any) -> Any:
            if isinstance(part, LABELLED) and not self.node(part):
                self.bind(part, rules.derive)
            return self.node(part) or part

        return replaced(value, capture)

    def _record(
        self, name: str, perform: Any, arguments: tuple[Any, ...], options: Any, library: str, instead: Any = None
    ) -> Any:
        operation = Operation(name, perform, self._captured(arguments), self._captured(options), library, self)
        self._is_paused = True
        try:
            result = (instead or perform)(*arguments, **options)
        finally:
            self._is_paused = False
        is_literal = library == "operator" and all(isinstance(each, int | float) for each in arguments)
        if not (operation.inputs or is_literal or name in ("DataFrame", "Series")):
            return result
        if library == "plotly" or name.partition(".")[0] == "plot":
            self.plots.append(operation)
        elif isinstance(result, str):
            return self._write(result, arguments) if name in ("str", "format") else result
        elif isinstance(result, SCALARS):  # One that has a node was only picked out, as by `max(a, b)`.
            return result if self.node(result) else self.bind(result, rules.derive, operation)
        elif isinstance(result, list | tuple | dict | zip | map | GeneratorType):
            return unpacking.unpack(result, operation)
        elif isinstance(result, (*ARRAYS, *GROUPED, *WINDOWS, set)) or _library_of(type(result)) in MODEL_LIBRARIES:
            return self.bind(result, rules.derive, operation)
        return result

    def _change(self, name: str, change: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        """Makes a change in place, and records it as an operation that gives a changed copy."""

        def on_copy(subject: Any, *others: Any, **chosen: Any) -> Any:
            change(subject := subject.copy(), *others, **chosen)
            return subject

        def in_place(subject: Any, *others: Any, **chosen: Any) -> Any:
            change(subject, *others, **chosen)
            return subject

        self._record(name, on_copy, arguments, options, "pandas", instead=in_place)


class _Target:
    """Stands in for a frame or an array on the left of an assignment."""

    change: Any
    behind: Any
    owner: Any

    def __init__(self, change: Any, behind: Any, owner: Any) -> None:
        vars(self).update(change=change, behind=behind, owner=owner)

    def __setitem__(self, key: Any, value: Any) -> None:
        owner, name = self.behind(self.owner, "[]=")
        self.change(name, partial(_set_item, name[:-3]), (owner, key, value), {})

    def __delitem__(self, key: Any) -> None:
        self.change("drop", operator.delitem, (self.owner, key), {})

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(self.owner, pd.DataFrame) and name in self.owner.columns and not hasattr(pd.DataFrame, name):
            self[name] = value
        else:
            self.change("relabel", setattr, (self.owner, name, value), {})


def _library_of(thing: object) -> str:
    return str(getattr(thing, "__module__", None) or type(thing).__module__).partition(".")[0]


def _call_method(path: str, owner: Any, /, *arguments: Any, **options: Any) -> Any:
    return operator.attrgetter(path)(owner)(*arguments, **options)


def _get_item(accessor: str, owner: Any, key: Any) -> Any:
    return (getattr(owner, accessor) if accessor else owner)[key]


def _set_item(accessor: str, owner: Any, key: Any, value: Any) -> None:
    (getattr(owner, accessor) if accessor else owner)[key] = value

"""Finds the nodes of Inductor's graph that each line of a generated Triton kernel computes.

Inductor keeps no such map, and emits lines in another order than the graph's. But both have the
same flow of data: a line computes a node if it does that node's operation on that node's operands.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

ARGUMENTS = re.compile(r"\(args = \((.*)\), kwargs = \{(.*)\}\)")
REFERENCE = re.compile(r"%(\w+)")
POINTER = re.compile(r"\b(?:in_|out_)+ptr\d+")
FIRST_LOAD = re.compile(r"tmp(\d+) = (?:tl\.load\([^,]*?\b)?(in_(?:out_)?ptr\d+)")
STATEMENT = re.compile(r" +(?:_?tmp\d[\w, ]* = |tl\.(?:store|atomic_\w+)\()")

# Python's operators and Triton's functions, by ATen's names.
RENAMED = {
    "mult": "mul",
    "usub": "neg",
    "lte": "le",
    "gte": "ge",
    "noteq": "ne",
    "truediv": "div",
    "div_rn": "div",
    "sqrt_rn": "sqrt",
}
OPERATORS = {"add", "sub", "mul", "div", "neg", "eq", "ne", "lt", "le", "gt", "ge"}
# Operations whose result holds their operands' values.
MOVES = re.compile(
    r"view|reshape|permute|expand|(un)?squeeze|slice|select|split\w*|unbind|as_strided|alias|clone"
    r"|copy_?|cat|gather|index|embedding|convert_element_type"
)
LOOKUPS = {"gather", "index", "embedding"}
# What these become. One that is neither here nor in the kernel by its name may become anything.
LOWERED = {
    "sum": {"add", "sum"},
    "mean": {"add", "sum", "div", "mul"},
    "amax": {"maximum", "max2"},
    "amin": {"minimum", "min2"},
    "relu": {"maximum"},
    "clamp_min": {"maximum"},
    "clamp_max": {"minimum"},
    "reciprocal": {"div"},
    "pow": {"pow", "mul", "div", "sqrt", "exp2"},
}


class Node(NamedTuple):
    name: str
    operation: str
    arguments: list[str]
    inputs: frozenset[str]
    is_scaled: bool  # as in a + alpha * b


class Value(NamedTuple):
    """What is known of one of the kernel's expressions."""

    equals: frozenset[str]  # the nodes that it may be, or be a step towards
    made_by: frozenset[str] = frozenset()
    is_constant: bool = False  # it depends on nothing loaded
    number: float | None = None


def read_node(name: str, operation: str, text: str) -> Node:
    match = ARGUMENTS.search(text)
    arguments, keywords = match.groups() if match else ("", "")
    listed = arguments.rstrip(",").split(", ")
    if operation == "pow" and as_number(listed[-1]) == 1:
        operation = "alias"
    data = listed[0] if operation in LOOKUPS else f"{arguments} {keywords}"
    return Node(name, operation, listed, frozenset(REFERENCE.findall(data)), "alpha:" in keywords)


def as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def fits(value: Value, argument: str) -> bool:
    if argument.startswith("%"):
        return argument[1:] in value.equals
    return value.is_constant and value.number in (None, as_number(argument))


def operation_of(expression: ast.expr) -> tuple[str, list[ast.expr]]:
    name, operands = "", []
    if isinstance(expression, ast.BinOp):
        name, operands = type(expression.op).__name__, [expression.left, expression.right]
    elif isinstance(expression, ast.UnaryOp):
        name, operands = type(expression.op).__name__, [expression.operand]
    elif isinstance(expression, ast.Compare):
        name = type(expression.ops[0]).__name__
        operands = [expression.left, *expression.comparators]
    elif isinstance(expression, ast.Subscript):
        name, operands = "broadcast_to", [expression.value]
    elif isinstance(expression, ast.Call) and isinstance(expression.func, ast.Attribute):
        name, owner = expression.func.attr, expression.func.value
        is_method = name == "to" or "tmp" in ast.unparse(owner)
        operands = [owner] * is_method + expression.args
    return RENAMED.get(name.lower(), name.lower()), operands


class Graph:
    """The part of Inductor's graph that one kernel computes."""

    def __init__(self, nodes: list[Node], loaded: list[str], code: str) -> None:
        self.nodes = {node.name: node for node in nodes}
        self.users: dict[str, list[Node]] = {}
        for node in nodes:
            for name in node.inputs:
                self.users.setdefault(name, []).append(node)
        self.names = frozenset([*self.nodes, *self.users])
        # Inductor does not print the nodes that pick one of several results, nor sizes.
        self.unlisted = self.names.difference(self.nodes, loaded)
        called = {RENAMED.get(name, name) for name in re.findall(r"\.(\w+)\(", code)}
        known = called.union(OPERATORS, LOWERED)
        self.moves = {node.name for node in nodes if MOVES.fullmatch(node.operation)}
        self.unknown = {node.name for node in nodes if node.operation not in known} - self.moves
        constants = set(self.unlisted)
        for node in nodes:
            if node.inputs <= constants:
                constants.add(node.name)
        self.constants = frozenset(constants)

    def copies_of(self, names: Iterable[str]) -> frozenset[str]:
        found, left = set(), list(names)
        while left:
            if (name := left.pop()) in found:
                continue
            found.add(name)
            if name not in self.users:
                left += self.unlisted
            users = (user.name for user in self.users.get(name, []))
            left += [user for user in users if user in self.moves or user in self.unknown]
        return frozenset(found)

    def may_be_step(self, node: Node, operation: str, operands: list[Value]) -> bool:
        if node.operation == "div":  # may become a product with a constant's reciprocal
            is_by_constant = operation == "mul" and operands[1].is_constant
            return is_by_constant and fits(operands[0], node.arguments[0])
        steps = {node.operation, "mul"} if node.is_scaled else LOWERED.get(node.operation, set())
        return (operation in steps or node.name in self.unknown) and all(
            value.is_constant or node.name in value.equals or node.inputs & value.equals
            for value in operands
        )

    def computed_by(self, operation: str, operands: list[Value]) -> frozenset[str]:
        variables = [value for value in operands if not value.is_constant]
        names = variables[0].equals if variables else self.constants
        near = {user.name for name in names for user in self.users.get(name, [])} | names
        nodes = [self.nodes[name] for name in near if name in self.nodes]
        whole = frozenset(
            node.name
            for node in nodes
            if (node.operation, len(node.arguments)) == (operation, len(operands))
            and not node.is_scaled
            and all(map(fits, operands, node.arguments))
        )
        if whole or not variables:
            return whole
        return frozenset(n.name for n in nodes if self.may_be_step(n, operation, operands))


class Reader:
    """Follows a kernel's values from line to line."""

    def __init__(self, graph: Graph, behind_pointers: dict[str, list[str]]) -> None:
        self.graph = graph
        self.constant = Value(graph.constants, is_constant=True)
        self.values = {
            pointer: Value(graph.copies_of(names)) for pointer, names in behind_pointers.items()
        }

    def converted(self, value: Value) -> Value:
        users = (user for name in value.equals for user in self.graph.users.get(name, []))
        casts = frozenset(user.name for user in users if user.operation == "convert_element_type")
        return value._replace(made_by=casts or value.made_by)

    def value_of(self, expression: ast.expr) -> Value:
        operation, operands = operation_of(expression)
        if operation == "load":
            pointer = POINTER.search(ast.unparse(operands[0]))
            return self.values.get(pointer[0] if pointer else "", Value(self.graph.names))
        if isinstance(expression, ast.Name):
            return self.values.get(expression.id, self.constant)
        if operation == "full" or "tmp" not in ast.unparse(expression) and operation != "to":
            text = ast.unparse(operands[1] if operation == "full" else expression)
            return self.constant._replace(number=as_number(text))
        if operation == "to" and isinstance(operands[0], ast.Name):
            return self.converted(self.value_of(operands[0]))
        if operation in ("to", "broadcast_to", "reshape"):
            return self.value_of(operands[0])
        if operation == "where" and "tmp" not in ast.unparse(operands[0]):  # masks the padding
            return self.value_of(operands[1])
        values = [self.value_of(operand) for operand in operands]
        nodes = self.graph.computed_by(operation, values)
        if values and all(value.is_constant for value in values):
            return self.constant._replace(made_by=nodes)
        return Value(self.graph.copies_of(nodes) if nodes else self.graph.names, nodes)

    def read(self, statement: ast.stmt) -> frozenset[str]:
        if isinstance(statement, ast.Assign):
            value = self.value_of(statement.value)
            names = re.findall(r"\w+", ast.unparse(statement.targets[0]))
        elif isinstance(statement, ast.Expr):
            address, stored = operation_of(statement.value)[1][:2]
            value, names = self.value_of(stored), POINTER.findall(ast.unparse(address))
        else:
            return frozenset()
        self.values.update(dict.fromkeys(names, value))
        return value.made_by


def behind_pointers(code: str, loaded: list[str], passed: dict[str, str]) -> dict[str, list[str]]:
    """The graph's inputs are passed by name. Buffers are listed in the order of their first use."""
    loads = sorted((int(number), pointer) for number, pointer in FIRST_LOAD.findall(code))
    pointers = dict.fromkeys(pointer for _, pointer in loads)
    named = {each: [passed[each]] for each in pointers if passed.get(each) in loaded}
    others = [pointer for pointer in pointers if pointer not in named]
    buffers = [name for name in loaded if [name] not in named.values()]
    if len(others) == len(buffers):
        return named | {pointer: [name] for pointer, name in zip(others, buffers)}
    return named | dict.fromkeys(others, buffers) if buffers else named


def nodes_of_lines(
    code: str, nodes: list[Node], loaded: list[str], arguments: list[str]
) -> dict[int, frozenset[str]]:
    """`loaded` are the nodes that the kernel reads, and `arguments` those of its first launch."""
    signatures = re.findall(r"^def \w+\((.*)\):", code, re.MULTILINE)
    passed = dict(zip(signatures[-1].split(", "), arguments)) if signatures else {}
    reader = Reader(Graph(nodes, loaded, code), behind_pointers(code, loaded, passed))
    found = {}
    for number, line in enumerate(code.split("\n"), 1):
        try:
            if STATEMENT.match(line) and (made_by := reader.read(ast.parse(line.strip()).body[0])):
                found[number] = made_by
        except SyntaxError:  # a template's statement may span lines
            continue
    return found

"""Rewrites code so that each call, operator, look-up and assignment passes through the recorder."""

import ast
import copy
from typing import TypeVar

Tree = TypeVar("Tree", bound=ast.AST)
RECORDER = "_footnote_recorder"
# By their names in the `operator` module.
OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.MatMult: "matmul",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
READ_THEIR_CALLER = {"super", "locals", "vars", "dir"}


def rewritten(tree: Tree) -> Tree:
    return ast.fix_missing_locations(_Rewriter().visit(copy.deepcopy(tree)))


def _recorded(method: str, *arguments: ast.expr | str | int, keywords: list[ast.keyword] | None = None) -> ast.Call:
    parts = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Attribute(ast.Name(RECORDER, ast.Load()), method, ast.Load()), parts, keywords or [])


class _Rewriter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        arguments, keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        match node.func:
            case ast.Name(name) if name in READ_THEIR_CALLER:
                return node
            case ast.Attribute(owner, name):
                return _recorded("method", self.visit(owner), name, *arguments, keywords=keywords)
        return _recorded("call", self.visit(node.func), *arguments, keywords=keywords)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            return _recorded("attribute", self.visit(node.value), node.attr)
        return ast.Attribute(_recorded("target", self.visit(node.value)), node.attr, node.ctx)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        owner, key = self.visit(node.value), self.visit(node.slice)
        if isinstance(node.ctx, ast.Load):
            return _recorded("item", owner, key)
        return ast.Subscript(_recorded("target", owner), key, node.ctx)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        name = OPERATORS.get(type(node.op))
        return _recorded("operate", name, node.left, node.right) if name else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        name = OPERATORS.get(type(node.op))
        return _recorded("operate", name, node.operand) if name else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        name = OPERATORS.get(type(node.ops[0])) if len(node.ops) == 1 else None
        return _recorded("operate", name, node.left, *node.comparators) if name else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if (name := OPERATORS.get(type(node.op))) is None:
            return self.generic_visit(node)
        before = self.visit(ast.parse(ast.unparse(node.target), mode="eval").body)
        after = _recorded("operate_in_place", name, before, self.visit(node.value))
        return ast.copy_location(ast.Assign([self.visit(node.target)], after), node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if all(isinstance(target, ast.Tuple | ast.List) for target in node.targets):
            node.value = _recorded("iterate", node.value)
        return node

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = _recorded("iterate", node.iter)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        return self.visit_For(node)

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _recorded("iterate", node.value)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return _recorded("text", *map(self.visit, node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        spec = self.visit(node.format_spec) if node.format_spec else ast.Constant("")
        return ast.Tuple([self.visit(node.value), ast.Constant(node.conversion), spec], ast.Load())

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = list(map(self.visit, node.body))  # A pattern may hold no call.
        return node

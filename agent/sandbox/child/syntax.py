"""Early, friendly refusals of code that could not work in the sandbox. This is not the security boundary."""

import ast

from agent.core.errors import UserError

MODULES = {
    *("pandas", "numpy", "plotly", "scipy", "sklearn", "statsmodels", "dateutil", "bisect", "calendar", "collections"),
    *("copy", "csv", "rapidfuzz"),
    *("dataclasses", "datetime", "decimal", "difflib", "enum", "fractions", "functools", "hashlib", "heapq", "io"),
    *("itertools", "json", "math", "operator", "pprint", "random", "re", "statistics", "string", "textwrap", "time"),
    *("typing", "unicodedata", "warnings", "zoneinfo", "__future__"),
}
REFUSED_CALLS = {"open", "eval", "exec", "compile", "input", "breakpoint", "globals"}
HARMLESS_DUNDERS = {"__name__", "__version__"}
USE_PLOTLY = "Draw with Plotly Express, which is ready as px, and end with the figure: px.bar(table, x=…, y=…)."
INSTEAD = {"matplotlib": USE_PLOTLY, "seaborn": USE_PLOTLY}


def refuse_unworkable(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr) and (reason := _objection(node)):
            raise UserError(f"Line {node.lineno}: {reason}")


def no_such_module(module: str) -> str:
    advice = INSTEAD.get(
        module, "Use pandas, numpy, plotly, scipy, statsmodels, sklearn or rapidfuzz; the tables are already loaded."
    )
    return f"{module} is not available here. {advice}"


def _objection(node: ast.AST) -> str | None:
    match node:
        case ast.Import(names):
            modules = (alias.name.partition(".")[0] for alias in names)
            return next((no_such_module(module) for module in modules if module not in MODULES), None)
        case ast.ImportFrom(module) if (package := (module or ".").partition(".")[0]) not in MODULES:
            return no_such_module(package or "A relative import")
        case ast.Call(ast.Name(name)) if name in REFUSED_CALLS:
            return f"{name}() is not available here. The tables are already loaded: use them by name."
        case ast.Name(name) | ast.Attribute(attr=name) if name[:2] == name[-2:] == "__":
            return None if name in HARMLESS_DUNDERS else f"{name} is not available here. Use public names only."
    return None

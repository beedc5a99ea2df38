"""Tells a setup.py whose only purpose is to fail, as that of a withdrawn or renamed package is."""

import ast
from collections.abc import Sequence

_COMMAND = "bdist_wheel"  # what pip and uv run


def refuses_to_build(body: Sequence[ast.stmt]) -> bool:
    """Whether these top-level statements are sure to end in an error before they call anything named setup."""
    for node in body:
        if _fails(node) or (isinstance(node, ast.If) and _holds(node.test) and refuses_to_build(node.body)):
            return True
        if any(isinstance(each, ast.Call) and ast.unparse(each.func).endswith("setup") for each in ast.walk(node)):
            break
    return False


def _fails(node: ast.stmt) -> bool:
    call = node.exc if isinstance(node, ast.Raise) else node.value if isinstance(node, ast.Expr) else None
    if not isinstance(call, ast.Call):
        return False
    if ast.unparse(call.func) in ("SystemExit", "sys.exit", "exit"):  # `sys.exit(main())` is no failure
        return any(isinstance(status, ast.Constant) and status.value for status in call.args)
    return isinstance(node, ast.Raise)


def _holds(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(op=ast.Or(), values=values):
            return any(map(_holds, values))
        case ast.Compare(left=ast.Constant(value=word), ops=[ast.In()], comparators=[words]):
            return word == _COMMAND and ast.unparse(words) == "sys.argv"
        case ast.Compare(left=ast.Constant(value="sdist"), ops=[ast.NotIn()], comparators=[words]):
            return ast.unparse(words) == "sys.argv"
    return False

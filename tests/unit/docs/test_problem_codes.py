"""The codes that the collection can report are those on the manual's page of codes.

They are found here in another way than tools/problem_wordings.py finds them, so that a code which it misses is seen.
"""

import ast
import re

import pytest

CODE = r"[a-z][a-z0-9]*(?:_[a-z0-9]+)+"


def code_positions(trees):
    """For each function and class that takes a `code`, which argument that is."""
    positions = {}
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.ClassDef):
            names = [item.target.id for item in node.body if isinstance(item, ast.AnnAssign)]
            for method in node.body:
                if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                    names = [argument.arg for argument in method.args.args[1:]]
        elif isinstance(node, ast.FunctionDef):
            names = [argument.arg for argument in node.args.args]
        else:
            continue
        if "code" in names:
            positions[node.name] = names.index("code")
    return positions


def code_expressions(tree, positions):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            position = positions.get(ast.unparse(node.func).rpartition(".")[2])
            if position is not None:
                yield from node.args[position : position + 1]
            yield from (keyword.value for keyword in node.keywords if keyword.arg == "code")


def codes_in(nodes):
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {text for text in texts if re.fullmatch(CODE, text)}


def tabled(tree):
    """Where a file keeps codes that it passes by name: as a constant, or before the words that go with each."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            yield node.value
        elif isinstance(node, ast.Tuple) and len(node.elts) > 1 and not codes_in(node.elts[1:]):
            yield node.elts[0]
        elif isinstance(node, ast.Dict):
            yield from (key for key, value in zip(node.keys, node.values) if isinstance(value, ast.Tuple))


@pytest.fixture(scope="module")
def reported(checkout):
    sources = sorted(checkout.glob("plugins/**/*.py"))
    trees = [ast.parse(path.read_text()) for path in sources]
    positions = code_positions(trees)
    codes = set()
    for tree in trees:
        given = list(code_expressions(tree, positions))
        codes |= codes_in(part for expression in given for part in ast.walk(expression))
        if not all(isinstance(expression, ast.Constant) for expression in given):
            codes |= codes_in(tabled(tree))
    for path in [*sources, *checkout.glob("roles/*/tasks/*.yml"), *checkout.glob("awx/guards/*.yml")]:
        codes.update(re.findall(rf"(?:^ *|[\"'])\[({CODE})\] ", path.read_text(), re.MULTILINE))
    return codes


@pytest.fixture(scope="module")
def documented(pages):
    cells = (row.get("Code") or row.get("Codes", "") for row in pages["docs/reference/problems.md"].rows)
    return {code for cell in cells for code in re.findall(f"`({CODE})`", cell)}


def test_every_code_is_in_a_table(reported, documented):
    assert sorted(reported - documented) == []


def test_every_code_in_a_table_can_be_reported(reported, documented):
    assert sorted(documented - reported) == []


def test_the_codes_that_other_pages_quote_exist(page, reported):
    assert sorted(set(re.findall(rf"`\[({CODE})\]`", page.prose)) - reported) == []

"""The analysis ends without an exception on any program. These are fixtures with their parts swapped at random."""

import ast
import copy
import os
import random
from pathlib import Path

import pytest

from harnessdoc.lint.engine import analyse
from harnessdoc.settings import Settings

FIXTURES = Path(__file__).parents[2] / "fixtures"
SEEDS = range(*map(int, os.environ.get("FUZZ_SEEDS", "0 40").split()))
SWAPS = 25
RARE_FORMS = """
[*a, *b]; {**a, None: b}; {x: y for x, *y in a}; (x := a); a[1:2, ...]; a[::0]; -a; ~a; a @ b; a < b < c; b"x"; 1j; ...
f"{a!r:{b}}"; lambda *a, k=1, **b: a; (yield a); await a; super().a; super(); "{0.a[1]}{".format(); "%(a)d %" % a
range(10**30); range(0, 9, 0); [][5]; {}.pop(); {[]: 1}; int("x"); open(); os.path.join(); json.loads("{"); str()
del a[0], a.b
a, (b, *c) = a.b = 1, 2
a[0][1] += 1
global a
class A(a, *b, metaclass=c): a: int
for a.b in (): continue
with a as (b, c), d as e[0]: pass
try: raise
except* A: pass
match a:
    case {"k": [b, *c]} | A(b, x=c) if b: pass
    case None: pass
from .... import *
"""


def parts(tree, kind):
    """Each place in the tree that holds a `kind`, as (container, key)."""
    for parent in ast.walk(tree):
        for container in (vars(parent), *(value for value in vars(parent).values() if isinstance(value, list))):
            for key, child in container.items() if isinstance(container, dict) else enumerate(container):
                is_free = not isinstance(parent, ast.JoinedStr | ast.pattern) and key != "format_spec"
                is_read = isinstance(getattr(child, "ctx", ast.Load()), ast.Load)
                if isinstance(child, kind) and is_free and is_read and not isinstance(child, ast.FormattedValue):
                    yield container, key


def scrambled(source, rng):
    tree, rare = ast.parse(source), ast.parse(RARE_FORMS)
    for _ in range(SWAPS):
        kind = rng.choice([ast.expr, ast.expr, ast.stmt])
        if not (own := list(parts(tree, kind))):
            continue
        container, key = rng.choice(own)
        donor, place = rng.choice(rng.choice([own, own, list(parts(rare, kind))]))
        replaced, container[key] = container[key], copy.deepcopy(donor[place])
        try:
            ast.parse(ast.unparse(tree))
        except (SyntaxError, ValueError):
            container[key] = replaced
    return ast.unparse(tree)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_scrambled_program_is_analysed(seed):
    rng = random.Random(seed)
    path = rng.choice(sorted(path for path in FIXTURES.rglob("*.py") if path.stat().st_size > 500))
    root = FIXTURES / path.relative_to(FIXTURES).parts[0]
    overlay = {path.relative_to(root).as_posix(): scrambled(path.read_text(encoding="utf-8"), rng).encode()}
    assert analyse(root, Settings(), overlays=overlay, use_cache=False).errors == ()

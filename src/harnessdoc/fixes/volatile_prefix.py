"""HD001: move the sentence with the changing value behind the fixed text."""

import ast
import re
from collections.abc import Iterator

from harnessdoc.analysis.listing import role_of
from harnessdoc.callsite import CallSite, Request
from harnessdoc.fixes.arguments import Arguments, arguments_at
from harnessdoc.fixes.document import Document, binds, entries, last_name
from harnessdoc.fixes.draft import Draft, Proposal, wording
from harnessdoc.fixes.sentences import Sentence, sentence_with
from harnessdoc.lint.edits import Edit
from harnessdoc.results import Finding


def propose(finding: Finding, draft: Draft) -> Iterator[Proposal]:
    document = draft.document(finding.place.file)
    value = document.node_at(finding.place)
    sentence = sentence_with(value, document) if isinstance(value, ast.expr) else None
    if sentence is None or not sentence.removal:
        return
    sites = draft.sites_of(finding)
    for edits in filter(None, _placings(sentence, document, sites, draft)):
        yield Proposal(
            "Move the changing value behind the fixed text",
            False,
            [*sentence.removal, *edits],
            lambda after: after.keeps(sites, draft, _says_the_same),
            may_uncover=("HD002",),  # The prefix is now fixed, and may be large enough for a marker.
        )


def _says_the_same(old: Request, new: Request) -> bool:
    return sorted("".join(wording(old).split())) == sorted("".join(wording(new).split()))


def _placings(sentence: Sentence, document: Document, sites: list[CallSite], draft: Draft) -> Iterator[list[Edit]]:
    """Claude caches whole blocks, so there the sentence gets one of its own."""
    prompt = _whole_text(sentence.string, document)
    arguments = arguments_at(draft.document(sites[0].place.file), sites[0].place) if len(sites) == 1 else None
    is_beside_the_call = arguments is not None and document.scope(prompt) is arguments.document.scope(arguments.call)
    if arguments and is_beside_the_call:
        yield _in_own_block(sentence.code, prompt, arguments)
    elif arguments and isinstance(document.parent(prompt), ast.Return):
        yield _from_own_function(sentence, document, arguments, draft)
    yield _at_the_end(sentence.code, prompt, document)
    if arguments and is_beside_the_call and (question := _last_user_text(arguments)):
        yield _at_the_end(sentence.code, question, document)


def _whole_text(node: ast.expr, document: Document) -> ast.expr:
    """The outermost string that `node` is always part of, through local variables that are read once."""
    parent = document.parent(node)
    match parent:
        case ast.BinOp(op=ast.Add()) | ast.FormattedValue() | ast.JoinedStr():
            return _whole_text(parent, document)
        case ast.Attribute(attr="strip" | "lstrip" | "rstrip") if isinstance(call := document.parent(parent), ast.Call):
            return _whole_text(call, document)
        case ast.Call(func=function) if last_name(function) in ("dedent", "cleandoc"):
            return _whole_text(parent, document)
        case ast.Assign(targets=[ast.Name() as name]) | ast.AugAssign(target=ast.Name() as name):
            uses = [use for use in document.mentions(name) if not isinstance(document.parent(use), ast.AugAssign)]
            reads = [use for use in uses if isinstance(use.ctx, ast.Load)]
            if len(uses) == 2 and len(reads) == 1 and reads[0].lineno > (parent.end_lineno or 0):
                is_always_run = document.parent(parent) in document.ancestors(reads[0])
                if is_always_run and document.scope(reads[0]) is document.scope(name):
                    return _whole_text(reads[0], document)
    return node


def _at_the_end(code: str, prompt: ast.expr, document: Document) -> list[Edit]:
    behind, inside = re.subn(r"""^([fF]?(?:'''|\"\"\"|'|"))""", r"\1\\n\\n", code)
    return document.wrap(prompt, "", f" + {behind}" if inside else f' + "\\n\\n" + {code}')


def _in_own_block(code: str, prompt: ast.expr, arguments: Arguments) -> list[Edit]:
    document, block = arguments.document, f'{{"type": "text", "text": {code}}}'
    if prompt is arguments.parts.get("system"):
        return document.wrap(prompt, '[{"type": "text", "text": ', f"}}, {block}]")
    table = document.parent(prompt)
    if isinstance(table, ast.Dict) and entries(table).get("text") is prompt:
        blocks = document.parent(table)
        if isinstance(blocks, ast.List):
            return document.append(blocks, block if "type" in entries(table) else f'{{"text": {code}}}')
    return []


def _last_user_text(arguments: Arguments) -> ast.expr | None:
    match arguments.parts.get("messages"):
        case ast.List(elts=[*_, ast.Dict() as turn]):
            role, content = entries(turn).get("role"), entries(turn).get("content")
            if isinstance(role, ast.Constant) and role.value == "user" and content:
                is_text = isinstance(arguments.document.assigned(content), ast.JoinedStr | ast.Constant)
                return content if is_text else None
    return None


def _from_own_function(sentence: Sentence, document: Document, arguments: Arguments, draft: Draft) -> list[Edit]:
    """A function builds the prompt for this one call. The sentence goes to a new function, which the call adds."""
    builder, caller = document.scope(sentence.string), arguments.document
    if not isinstance(builder, ast.FunctionDef) or document.parent(builder) is not document.tree:
        return []
    calls = [
        node for node in ast.walk(caller.tree) if isinstance(node, ast.Call) and last_name(node.func) == builder.name
    ]
    users = {file for file in draft.project.search("word", builder.name) if role_of(file) != "test"}
    name, needed = f"{builder.name}_tail", _statements_behind(sentence, builder, document)
    if len(calls) != 1 or users - {document.file, caller.file} or needed is None or draft.project.search("word", name):
        return []
    function = calls[0].func
    edits = _in_own_block(
        f"{caller.source(function).removesuffix(builder.name)}{name}()", _whole_text(calls[0], caller), arguments
    )
    if edits and isinstance(function, ast.Name) and caller is not document:
        edits += caller.importing(name, beside=builder.name)
    indent = document.indent(builder.body[0])
    lines = list(map(document.whole_lines, needed))
    body = "".join(document.text[start:end] for start, end in lines)
    end = document.whole_lines(builder)[1]
    definition = f"\n\ndef {name}(){' -> str' if builder.returns else ''}:\n{body}{indent}return {sentence.code}\n"
    separator = "" if document.text[end - 1] in "\r\n" else "\n"
    moved = [document.splice(start, stop, "") for start, stop in lines]
    return edits and [*edits, *moved, document.splice(end, end, separator + definition)]


def _statements_behind(sentence: Sentence, builder: ast.FunctionDef, document: Document) -> list[ast.stmt] | None:
    """The assignments that the sentence alone reads. None if it needs anything else of the function's."""
    needed: list[ast.stmt] = []
    wanted = [ast.parse(f"({sentence.code})")]
    reads: list[str] = []
    for code in wanted:
        for name in (node.id for node in ast.walk(code) if isinstance(node, ast.Name) and binds(builder, node.id)):
            reads.append(name)
            statement = next(
                (each for each in builder.body if isinstance(each, ast.Assign) and binds(each, name)), None
            )
            if statement is None:
                return None
            if statement not in needed:
                needed.append(statement)
                wanted.append(ast.parse(ast.unparse(statement.value)))
    mentions = [node.id for node in ast.walk(builder) if isinstance(node, ast.Name) and node.id in reads]
    return sorted(needed, key=document.span) if len(mentions) == len(reads) + len(needed) else None

"""The callbacks that an SDK or framework runs around a request."""

import re

from astroid import nodes

from harnessdoc.analysis.callers import RESOLVING_STEPS
from harnessdoc.analysis.edges import Edge
from harnessdoc.analysis.frames import Frame
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.options import recognise
from harnessdoc.analysis.syntax import Node, ancestry, last_name, uncalled, word_set, words
from harnessdoc.analysis.values import Opaque, Seq, Value, leaves
from harnessdoc.analysis.worlds import World, in_each_world

_OPTIONS = word_set(
    "callbacks callback_manager callback_handler event_handler event_stream_handler hooks on_end middleware "
    "success_callback logger_fn"
)
_LITELLM_CALLBACKS = re.compile(r"\blitellm\.(?:success_callback|callbacks)\b(?! *= *\[\])")


def listeners_of(site: Edge, frame: Frame) -> list[Value]:
    """Those given to the call or to its model, and any LangChain configuration that we cannot see into."""

    def given(world: World) -> list[Value] | None:
        callee = world(frame.eval(site.callee))
        options = recognise(callee, site.arguments(frame), world)
        if options is None:
            return None
        if type(callee) is Opaque and callee.path.startswith("?|"):  # What is set on a whole LangChain pipe.
            options.add_setup(callee)
        found = [value for name in sorted(_OPTIONS) if (value := options.get(name))]
        if options.sdk.provider == "langchain":
            settings = (options.get("config"), *site.arguments(frame).positional[1:2])
            found += [value for value in settings if value and type(world(value)) is Opaque]
        return [value for value in found if type(value) is not Seq or value.items]

    frame.evaluator.renew_budget(10 * RESOLVING_STEPS)
    return [value for found in in_each_world(given) for value in found]


def is_in_callback_block(call: Node) -> bool:
    """As in `with get_openai_callback() as meter:`."""
    blocks = (parent for _, parent in ancestry(call) if isinstance(parent, nodes.With))
    return any("callback" in words(last_name(uncalled(manager))) for block in blocks for manager, _ in block.items)


def has_global_listener(site: Edge, frame: Frame) -> bool:
    """LiteLLM hands every response to the callbacks in its module's lists."""
    if not any(getattr(option, "path", "").startswith("litellm.") for option in leaves(frame.eval(site.callee))):
        return False
    project = frame.evaluator.loader.project
    files = (file for file in project.search("word", "litellm") if role_of(file) != "test")
    return any(_LITELLM_CALLBACKS.search(project.read(file).decode(errors="replace")) for file in files)

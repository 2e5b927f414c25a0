"""The deployments behind a name in a LiteLLM model list."""

from collections.abc import Iterator

from harnessdoc.analysis.containers import item_at
from harnessdoc.analysis.listing import role_of
from harnessdoc.analysis.project import Project
from harnessdoc.analysis.values import Choice, Seq, Splice, Value, derived, literal, text
from harnessdoc.analysis.worlds import Pick

_CHANGERS = ("set_model_list", "add_deployment", "upsert_deployment", "delete_deployment")


def are_changed_in(project: Project) -> bool:
    """Whether any router's list may be changed after it is made."""
    return any(role_of(file) != "test" for name in _CHANGERS for file in project.search("attribute", name))


def deployment(model_list: Value, name: str | None, pick: Pick) -> Value:
    """The arguments that go with a request for `name`. They are unknown if an entry that is not in view may serve."""
    serving = []
    for entry in _entries(model_list, pick):
        alias = literal(pick(item_at(entry, text("model_name", ""))))
        if alias is None or alias == name:
            serving.append(item_at(entry, text("litellm_params", "")) if alias else derived(entry))
    return pick(Choice((model_list, name), serving)) if serving else derived(model_list)


def _entries(listed: Value, pick: Pick) -> Iterator[Value]:
    listed = pick(listed)
    if type(listed) is not Seq:
        yield derived(listed)
        return
    for item in listed.items:
        yield from _entries(item.value, pick) if type(item) is Splice else [pick(item)]

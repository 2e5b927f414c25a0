"""One version of a project: its calls, what each sends, and its findings."""

from pathlib import Path
from typing import NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.check import Options, check_project
from harnessdoc.lint.config import Config, declared_models, load_config
from harnessdoc.lint.outcome import Outcome, merged, moved
from harnessdoc.lint.root import declared_root
from harnessdoc.lint.uses import Use, uses_of
from harnessdoc.results import Place


class Survey(NamedTuple):
    outcome: Outcome
    uses: dict[Place, tuple[Use, ...]]  # By call site.


def survey(top: Path, today: Path, options: Options) -> Survey:
    """The projects in `top`, under the configuration and prices that they have in `today`.

    So a difference between two surveys comes from the code, and an old configuration need not be valid any more.
    """
    outcomes, uses, pending = [], {}, [top]
    while pending:
        root = pending.pop()
        folder = root.relative_to(top)
        ruling_root = declared_root(today / folder, below=today) or today
        config = _with_own_models(load_config(ruling_root, use_cache=options.use_cache), root)
        outcome, inner_roots = check_project(root, [root], options, config)
        pending += inner_roots
        outcomes.append(outcome)
        places = [site.place for site in outcome.call_sites]
        uses.update(moved(tuple(uses_of(root, places, config.settings, options, ruling_root).items()), folder))
    return Survey(merged(outcomes), uses)


def _with_own_models(config: Config, root: Path) -> Config:
    """A declared model is a fact about the code of its time."""
    try:
        models = dict(config.settings.site_models) | dict(declared_models(root))
    except HarnessdocError:
        return config
    return config._replace(settings=config.settings._replace(site_models=tuple(models.items())))

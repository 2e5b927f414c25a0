"""Joins the `site` of a log line to the calls in the code that it names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from harnessdoc.lint.outcome import Outcome
from harnessdoc.results import Finding, Place

Names = tuple[str, ...]

# Parts of a run-time name that the source does not spell.
_UNSPELLED = {"", "__main__", "<locals>", "<lambda>", "<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>"}
_ABSOLUTE = re.compile(r"([A-Za-z]:)?[/\\]")
_LINE = re.compile(r"[0-9]{1,9}")
_NO_FIT, _PARTIAL_FIT, _EXACT_FIT = range(3)


class SiteIndex:
    """Every call that leads to a model: the call sites, and their callers."""

    def __init__(self, scan: Outcome) -> None:
        self._root = _names(scan.root.as_posix())
        self._callers = defaultdict(set, {site.place: set(site.callers) for site in scan.call_sites})
        for finding in scan.findings:
            for site, *callers in finding.paths:
                self._callers[site].update(callers)
        self._sites_reached: dict[Place, set[Place]] = defaultdict(set)
        self._calls_in: dict[tuple[str, str], set[Place]] = defaultdict(set)
        for site in self._callers:
            for call in (site, *self._callers[site]):
                self._sites_reached[call].add(site)
                self._calls_in[_function(call)].add(call)
        self._spellings = {key: (_module_names(key[0]), _names(key[1])) for key in self._calls_in}

    def calls(self, label: str) -> frozenset[Place]:
        """The calls that `label` names, all in one function. Empty if it fits no function, or several equally well.

        A label is "pkg/mod.py:Class.func", "pkg.mod:func", "pkg.mod.func", "pkg/mod.py:LINE" or "func".
        """
        path, _, name = label.strip().rpartition(":")
        given_module, given_name, absolute = _module_names(path), _names(name), bool(_ABSOLUTE.match(path))
        line = int(name) if given_module and _LINE.fullmatch(name) else None
        by_fit: dict[int, list[set[Place]]] = defaultdict(list)
        for key, calls in self._calls_in.items():
            module, function = self._spellings[key]
            if line is not None:
                calls = {call for call in calls if call.line <= line <= call.end_line}
                fit = self._module_fit(given_module, module, absolute) if calls else _NO_FIT
            elif given_module:
                fit = self._module_fit(given_module, module, absolute) * _fit(given_name, function)
            else:
                dotted = given_name[-len(function) :] == function and given_name != function
                fit = self._module_fit(given_name[: -len(function)], module, absolute) if dotted else _NO_FIT
                fit = fit or min(_fit(given_name, function), _PARTIAL_FIT)
            if fit:
                by_fit[fit].append(calls)
        best = by_fit[max(by_fit)] if by_fit else []
        return frozenset(best[0] if len(best) == 1 else ())

    def models_seen(self, logged: Mapping[str, Iterable[str]]) -> dict[tuple[str, str], tuple[str, ...]]:
        """The models of each label, by file and function, where the log shows which call they belong to."""
        seen: dict[tuple[str, str], set[str]] = defaultdict(set)
        for label, models in logged.items():
            for call in self.calls(label):
                seen[_function(call)].update(models)
        return {key: tuple(sorted(models)) for key, models in seen.items() if len(models) == 1 or self._is_one_use(key)}

    def only_wasteful(self, calls: Iterable[Place], finding: Finding) -> bool:
        """Whether every request made through these calls takes one of the finding's routes."""
        return all(self._is_wasteful(call, site, finding) for call in calls for site in self._sites_reached[call])

    def _is_wasteful(self, call: Place, site: Place, finding: Finding) -> bool:
        paths = [path for path in finding.paths if path[0] == site]
        on_paths = {place for path in paths for place in path}
        if (site,) in paths or (paths and self._callers[site] <= on_paths):
            return True
        for path in paths:
            # Inward of the call that sets up the waste, a wrapper may serve other callers too.
            cause = next((i for i, place in enumerate(path) if _function(place) == _function(finding.place)), -1)
            if call in path[cause:]:
                inner = path[: path.index(call)]
                return all(self._calls_in[_function(place)] <= on_paths for place in inner)
        return False

    def _is_one_use(self, function: tuple[str, str]) -> bool:
        """Among several uses, one call's premium model could be paired with another's simple prompt."""
        call, *others = self._calls_in[function]
        return not others and len(self._sites_reached[call]) == 1 and len(self._callers.get(call, ())) <= 1

    def _module_fit(self, given: Names, module: Names, absolute: bool) -> int:
        if given == module:
            return _EXACT_FIT
        # An absolute path may come from another machine, where the project lies in another folder.
        return _fit(given, self._root + module) or (_fit(module, given) if absolute else _NO_FIT)


def _function(place: Place) -> tuple[str, str]:
    return place.file, place.function


def _fit(given: Names, full: Names) -> int:
    if not given or full[-len(given) :] != given:
        return _NO_FIT
    return _EXACT_FIT if given == full else _PARTIAL_FIT


def _names(text: str) -> Names:
    return tuple(name for name in re.split(r"[./\\]", text) if name not in _UNSPELLED)


def _module_names(path: str) -> Names:
    return tuple(name for name in _names(re.sub(r"\.pyw?$", "", path)) if name != "__init__")

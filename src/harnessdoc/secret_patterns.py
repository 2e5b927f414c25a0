"""Keys and tokens that can be told by their form."""

import re
import string

LONGEST_SECRET = 1_000  # Characters that it can take to be sure of one.

# How each kind starts, and as much of the rest as makes it sure. Placeholders such as sk-your-key-here do not match.
_RANDOM = r"(?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Z])[\w-]"
_KINDS = {
    ("sk-",): rf"(?:{_RANDOM}{{32}}|(?:or-v1-)?[0-9a-f]{{32}})",
    ("sk_live_", "rk_live_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-"): _RANDOM + "{20}",
    ("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "hf_", "gsk_", "xai-", "npm_"): r"(?=\w{0,30}[A-Z])[A-Za-z0-9]{30}",
    ("AKIA", "ASIA"): r"(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}",
    ("AIza",): r"[\w-]{35}",
    ("eyJ",): r"[\w-]{10,900}\.eyJ",
}
_STARTS = tuple(start for starts in _KINDS for start in starts)


def starting(inside: str) -> str:
    """A pattern for the start of a word made of `inside`, which in JSON may follow an escaped line break."""
    return rf"(?:(?<![{inside}])(?!(?<=\\)[nrtu])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{{4}}))"


_ANY_KIND = "|".join(f"(?:{'|'.join(starts)}){rest}" for starts, rest in _KINDS.items())
SECRET = re.compile(rf"{starting('A-Za-z0-9')}(?:{_ANY_KIND})|-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY", re.ASCII)
_WORD_START = re.compile(starting("A-Za-z0-9"))
_IN_WORD = string.ascii_letters + string.digits + "_-.\\"


def may_begin_secret(text: str) -> bool:
    """Whether more text could turn the end of `text` into a secret."""
    last = text[len(text.rstrip(_IN_WORD)) :]
    words = (last[found.start() :] for found in _WORD_START.finditer(last))
    return any(word.startswith(_STARTS) or any(start.startswith(word) for start in _STARTS) for word in words if word)

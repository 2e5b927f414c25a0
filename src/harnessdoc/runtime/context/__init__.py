"""Keeps a conversation small. The functions take a provider's own message list, and never change it in place."""

from harnessdoc.runtime.context.messages import doom_loop
from harnessdoc.runtime.context.pruning import prune
from harnessdoc.runtime.context.stores import FileStore, MemoryStore, Store, restore, resume, save
from harnessdoc.runtime.context.summaries import summarise, summarise_async
from harnessdoc.runtime.context.truncation import truncate, truncate_results

__all__ = [
    "FileStore",
    "MemoryStore",
    "Store",
    "doom_loop",
    "prune",
    "restore",
    "resume",
    "save",
    "summarise",
    "summarise_async",
    "truncate",
    "truncate_results",
]

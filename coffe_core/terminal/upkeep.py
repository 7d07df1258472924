"""The command `cache`: what the cache holds, and pruning it."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from coffe_core.execution.counters.icount_build import sources_digest
from coffe_core.execution.runtime.packages import lock_digest
from coffe_core.storage.cache import FORMAT_VERSION, Cache
from coffe_core.storage.paths import cache_folder, replies_folder
from coffe_core.terminal.printing import say, show_table

_STORES = {
    "results": "single runs",
    "suites": "tasks that `stgen generate` finished",
    "evaluations": "whole evaluations",
    "interpreters": "facts about interpreters",
    "images": "facts about Docker images",
}
_FOLDERS = {
    "tools": "builds of the counter",
    "runtimes": "the pinned runtime",
    "environments": "datasets' packages",
    "datasets": "downloaded datasets",
    "hub": "datasets from the Hugging Face Hub",
}


def show_cache() -> None:
    sizes = _sizes()
    rows = [[name, _megabytes(size), (_STORES | _FOLDERS)[name]] for name, size in sizes.most_common() if size]
    show_table(("part", "size", "what"), rows)
    say(f"{cache_folder()} holds {_megabytes(sizes.total())}. Deleting any of it loses only time.")
    say(f"A model's replies are not part of it. They are in {replies_folder()}.")


def prune_cache(days: int) -> None:
    """Downloads stay, unless only another version of the toolkit could use them."""
    before = _sizes().total()
    for name in _STORES:
        with closing(Cache(name)) as store:
            if store.path.exists():
                store.prune(days)
    for path in list(_of_other_versions()):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    say(f"Freed {_megabytes(max(0, before - _sizes().total()))}.")


def _of_other_versions() -> Iterator[Path]:
    root = cache_folder()
    for name in _STORES:
        yield from (path for path in root.glob(f"{name}-v*.sqlite*") if f"-v{FORMAT_VERSION}." not in path.name)
    yield from (path for path in root.glob("tools/valgrind-*") if not path.name.endswith(sources_digest()))
    yield from (path for path in root.glob("runtimes/pinned-*") if lock_digest() not in path.name)


def _sizes() -> Counter[str]:
    root, sizes = cache_folder(), Counter[str]()
    for name in _STORES:
        sizes[name] = sum(path.stat().st_size for path in root.glob(f"{name}-v*"))
    for name in _FOLDERS:
        sizes[name] = sum(path.lstat().st_size for path in (root / name).rglob("*"))
    return sizes


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"

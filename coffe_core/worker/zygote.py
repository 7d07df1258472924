"""The warm process that is forked once per run."""

from __future__ import annotations

import builtins
import gc
import importlib
import json
import marshal
import os
import signal
import site
import sys
import threading
from contextlib import suppress

from coffe_core.worker.codec import MARSHAL_VERSION
from coffe_core.worker.meters import METERS
from coffe_core.worker.processes import set_inspectable
from coffe_core.worker.recursion import lift_limit_in_c
from coffe_core.worker.run import PRELOADED, run_job

_THREAD_STACK_BYTES = (128 if sys.version_info >= (3, 14) else 64) << 20
"""Enough for 100,000 calls through `functools.cache`."""

# Valgrind translates machine code on first use, and a fork inherits the translations. So exercise what is common.
_WARM_UP = """
import bisect, collections, copy, functools, heapq, io, itertools, math, operator, random, re, string, sys
from typing import Dict, List, Optional, Tuple
class Node:
    def __init__(self, key): self.key = key
    def double(self): return self.key * 2
@functools.lru_cache(None)
def steps(n): return n if n < 2 else steps(n - 1) + steps(n - 2)
def work(a: List[int], s: str, *rest, k: Optional[int] = 3) -> Dict[str, Tuple[int, ...]]:
    total, seen, table, words = 0, set(), {}, s.split()
    for i, (x, y) in enumerate(zip(a, reversed(a))):
        total += (x * y - x // k + y % k + (x ^ y) + (x & y) + (x | y) + (x << 2) + (y >> 1) + abs(-x)) ** 2
        if x not in seen and x >= 0 and x != y or x is None: seen.add(x)
        table[x, y] = table.get((x, y), 0) + max(x, y) - min(a[i], a[-1]) + int(math.sqrt(x) / 2.5 + 0.5 * x ** 0.5)
        while x > 9: x, y = divmod(x, 10)
    b, f, t = sorted(a, key=lambda x: -x), [x / 7 for x in a], [(x % 5, str(x)) for x in a]
    b.sort(); b.reverse(); b.append(1); b.extend(a[::2]); b.insert(1, 2); b.pop(); b.remove(2); b[1:3] = [0] * 2
    heapq.heapify(b); heapq.heappush(b, 3); heapq.heappop(b); heapq.nlargest(3, b); bisect.bisect_left(b, 5)
    queue = collections.deque(a); queue.append(queue.popleft())
    groups = collections.defaultdict(list)
    for c in s: groups[c.lower()].append(ord(c) + c.isdigit() + c.isalpha() + c.isupper() + (c in "aeiou"))
    try: table[0]
    except KeyError: pass
    big = 3 ** 900 * 7 ** 800 // 11 ** 50 % 13 ** 300 + math.factorial(40) + math.gcd(84, 36) + pow(3, 99, 101)
    text = io.TextIOWrapper(io.BytesIO(b"1 2\\n3\\n")); list(map(int, text.readline().split())); text.read()
    print(total, *a[:3], f"{total} {f[1]:.2f}", "%d %s" % (1, s), file=text, flush=True)
    return [
        sum(x for x in a if x % 2), all(a), any(a), a.count(3), a.index(3), a == b, 5 in a, a + b, tuple(a), len(a),
        seen & set(b), seen | {1}, seen - {1}, dict(t), list(table.items()), sorted(t), sorted(f), sorted(words),
        sum(f), max(f), round(f[3], 2), float("1.5"), math.floor(f[2]), math.log(9), isinstance(a, list), bin(big),
        collections.Counter(s).most_common(2), list(itertools.accumulate(a)), list(itertools.combinations(a[:4], 2)),
        list(itertools.chain(a, b)), [key for key, _ in itertools.groupby(a)], list(filter(None, range(9))),
        functools.reduce(operator.add, a), Node(1).double(), steps(20), str(big), int(str(big)), copy.deepcopy(t[:2]),
        " ".join(words), s[::-1], s.upper().strip().replace("A", "b"), s.find("z"), s.count("a"), s * 2 + s, chr(97),
        s.startswith("a"), list(s), set(s), s == s[1:], re.findall(r"[a-z]+\\d*", s), re.sub(r"(\\w)\\s", r"\\1", s),
    ]
for _ in range(12):
    result = work([x * 7 % 99 for x in range(99)], "The quick 12 brown foxes")
re.purge()
random.seed(0)
"""


def main() -> None:
    settings = json.loads(sys.argv[1])
    _resemble_a_fresh_interpreter()
    meter = METERS[settings["meter"]["name"]](settings["meter"])
    if settings["meter"]["name"] == "valgrind":
        _warm_up()
    for folder in settings["packages"]:
        site.addsitedir(folder)
    # Otherwise a run could leave a pending KeyboardInterrupt here for the next one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    set_inspectable(False)
    gc.collect()
    gc.freeze()
    meter.fork_on_request()
    try:
        run_job(meter)
    finally:
        os._exit(1)


def _resemble_a_fresh_interpreter() -> None:
    for name in PRELOADED:
        with suppress(ImportError):
            importlib.import_module(name)
    site.setquit()
    site.setcopyright()
    site.sethelper()
    lift_limit_in_c()
    threading.stack_size(_THREAD_STACK_BYTES)
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)


def _warm_up() -> None:
    scope: dict[str, object] = {"__builtins__": builtins}
    exec(marshal.loads(marshal.dumps(compile(_WARM_UP, "warm-up", "exec", dont_inherit=True))), scope)
    marshal.loads(marshal.dumps([[1, 2], (1.5, "a"), {1: {2}}, 10**30, None], MARSHAL_VERSION))

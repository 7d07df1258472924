"""Input validators and output checkers for 20 APPS tasks, model-written from the statements alone.

VALIDATORS[task](given) and CHECKERS[task](given, output) return to accept and raise to reject.
Inputs are read line by line; outputs are read as tokens. A checker assumes that its input is valid.
"""

import heapq
import re
from collections import Counter

BLANKS = " \t\r\n"
INTEGER = re.compile(r"0|-?[1-9][0-9]*")


def need(condition, message):
    """Like assert, but survives python -O."""
    if not condition:
        raise AssertionError(message)


class Reader:
    """Lines of tokens with single spaces between them. Only trailing white space is forgiven."""

    def __init__(self, text):
        self.lines = text.rstrip(BLANKS).split("\n")
        self.at = 0

    @classmethod
    def tokens(cls, text):
        """A reader that takes each token as a line, so that layout does not matter."""
        reader = cls("")
        reader.lines = re.findall(f"[^{BLANKS}]+", text)
        return reader

    def line(self):
        need(self.at < len(self.lines), "text ends early")
        self.at += 1
        return self.lines[self.at - 1].rstrip(BLANKS)

    def ints(self, count, low, high):
        parts = self.line().split(" ")
        need(len(parts) == count, f"item {self.at}: expected {count} tokens")
        need(all(map(INTEGER.fullmatch, parts)), f"item {self.at}: not a canonical integer")
        values = list(map(int, parts))
        need(low <= min(values) and max(values) <= high, f"item {self.at}: value outside {low}..{high}")
        return values

    def int(self, low, high):
        return self.ints(1, low, high)[0]

    def word(self, alphabet, shortest, longest):
        word = self.line()
        need(shortest <= len(word) <= longest, f"item {self.at}: length outside {shortest}..{longest}")
        need(set(word) <= set(alphabet), f"item {self.at}: character outside {alphabet}")
        return word

    def end(self):
        need(self.at == len(self.lines), "extra text at the end")


def single(read):
    """A validator for a text that `read` must consume entirely."""

    def validate(given):
        r = Reader(given)
        read(r)
        r.end()

    return validate


def multi(most_cases, read, most_total=None):
    """A validator for a case count and then the cases. With `most_total`, `read` returns its case's size."""

    def cases(r):
        sizes = [read(r) for _ in range(r.int(1, most_cases))]
        need(most_total is None or sum(sizes) <= most_total, "total size too large")

    return single(cases)


def find(parent, v):
    while parent[v] != v:
        parent[v] = parent[parent[v]]
        v = parent[v]
    return v


def tree(r, n):
    """Read and return the edges of a tree on 1..n: n - 1 edges without a cycle are connected."""
    parent = list(range(n + 1))
    edges = [r.ints(2, 1, n) for _ in range(n - 1)]
    for u, v in edges:
        u, v = find(parent, u), find(parent, v)
        need(u != v, "edges are not a tree")
        parent[u] = v
    return edges


def dentist(r):
    for _ in range(r.int(1, 4000)):
        r.ints(3, 1, 10**6)


def roads(r):
    n, _, _ = r.ints(3, 1, 10**9)
    need(2 <= n <= 200_000, "n out of range")
    tree(r, n)


def knights(r):
    n, m = r.ints(2, 1, 300_000)
    need(n >= 2, "n out of range")
    following = list(range(n + 2))  # find() gives the first survivor at or after an index
    alive = n
    for _ in range(m):
        low, high, winner = r.ints(3, 1, n)
        need(low < high and low <= winner <= high, "bad range or winner")
        need(following[winner] == winner, "winner is already out")
        before = alive
        v = find(following, low)
        while v <= high:
            if v != winner:
                following[v] = v + 1
                alive -= 1
            v = find(following, v + 1)
        need(alive < before, "fight without a loser")
    need(alive == 1, "several knights are left")


def flights(r):
    n, k = r.ints(2, 1, 300_000)
    need(k <= n, "k exceeds n")
    return k, r.ints(n, 1, 10**7)


def coloured_tree(r):
    n = r.int(2, 10**5)
    return tree(r, n), r.ints(n, 1, 10**5)


def pipes(r):
    n = r.int(1, 200_000)
    for _ in range(2):
        r.word("123456", n, n)
    return n


def garland(r):
    n, k = r.ints(2, 1, 10**6)
    need(k <= n, "k exceeds n")
    r.word("01", n, n)
    return n


def merged(r):
    n = r.int(1, 50)
    first, second, seen = [], [], set()
    for v in r.ints(2 * n, 1, n):
        (second if v in seen else first).append(v)
        seen.add(v)
    need(first == second, "not two interleaved copies of one permutation")


def ternary(r):
    n = r.int(1, 50_000)
    need(r.word("012", n, n)[0] == "2", "first digit is not 2")
    return n


def robot(given):
    need(type(given) is list and len(given) == 2, "expected two arguments")
    need(all(type(a) is list and len(a) <= 10_000 for a in given), "argument is not a list, or too long")
    commands, obstacles = given
    need(all(type(c) is int and -2 <= c <= 9 and c != 0 for c in commands), "bad command")
    for point in obstacles:
        need(type(point) is list and len(point) == 2, "obstacle is not a pair")
        need(all(type(c) is int and abs(c) <= 30_000 for c in point), "bad coordinate")
    blocked = set(map(tuple, obstacles))
    x, y, dx, dy = 0, 0, 0, 1
    for c in commands:
        if c < 0:
            dx, dy = (-dy, dx) if c == -2 else (dy, -dx)
        for _ in range(c):
            if (x + dx, y + dy) in blocked:
                break
            x, y = x + dx, y + dy
        need(x * x + y * y < 2**31, "answer too large")


def check_rock_paper(given, output):
    out = Reader.tokens(output)
    for s in given.split()[1:]:
        # Over all starts, each choice meets each of the bot's letters once.
        wins = {"R": s.count("S"), "S": s.count("P"), "P": s.count("R")}
        choices = out.word("RSP", len(s), len(s))
        need(sum(map(wins.get, choices)) == len(s) * max(wins.values()), "not optimal")
    out.end()


def check_flights(given, output):
    k, costs = flights(Reader(given))
    n = len(costs)
    best, waiting = 0, []
    for minute in range(1, n + k + 1):  # the dearest waiting flight leaves first
        if minute <= n:
            heapq.heappush(waiting, (-costs[minute - 1], minute))
        if minute > k:
            negated, planned = heapq.heappop(waiting)
            best -= negated * (minute - planned)
    out = Reader.tokens(output)
    out.int(best, best)
    times = [out.int(max(i, k + 1), k + n) for i in range(1, n + 1)]
    out.end()
    need(len(set(times)) == n, "two flights share a minute")
    need(sum(c * (t - i) for i, (c, t) in enumerate(zip(costs, times, strict=True), 1)) == best, "not optimal")


def check_coloured_tree(given, output):
    edges, colours = coloured_tree(Reader(given))
    roots = set(range(1, len(colours) + 1))
    for u, v in edges:  # a root works exactly if it lies on every two-coloured edge
        if colours[u - 1] != colours[v - 1]:
            roots &= {u, v}
    out = Reader.tokens(output)
    need(out.line() == ("YES" if roots else "NO"), "wrong verdict")
    if roots:
        need(out.int(1, len(colours)) in roots, "this root leaves a mixed subtree")
    out.end()


def check_snow_walk(given, output):
    steps = {"L": (-1, 0), "R": (1, 0), "U": (0, 1), "D": (0, -1)}
    out = Reader.tokens(output)
    for s in given.split()[1:]:
        have = Counter(s)
        wide, tall = min(have["L"], have["R"]), min(have["U"], have["D"])
        best = 2 * (wide + tall) if wide and tall else 2 if wide or tall else 0
        out.int(best, best)
        walk = out.word("LRUD", best, best) if best else ""
        need(Counter(walk) <= have, "uses moves that are not available")
        x, y, seen = 0, 0, set()
        for c in walk:
            x, y = x + steps[c][0], y + steps[c][1]
            seen.add((x, y))
        need(x == y == 0 and len(seen) == best, "not a simple closed walk")
    out.end()


def check_ternary(given, output):
    out = Reader.tokens(output)
    for x in given.split()[2::2]:
        a, b = (out.word("012", len(x), len(x)) for _ in range(2))
        need(a[0] != "0" and b[0] != "0", "leading zero")
        need(all((int(p) + int(q)) % 3 == int(d) for p, q, d in zip(a, b, x, strict=True)), "digits do not add up")
        # Halve digits until the first 1; the number that takes it is the larger, and gets zeros from there on.
        head, one, tail = x.partition("1")
        need(max(a, b) == head.replace("2", "1") + one + "0" * len(tail), "not optimal")
    out.end()


VALIDATORS = {
    "APPS/train/13": multi(10**4, lambda r: r.ints(3, 1, 10**9)),
    "APPS/train/26": multi(1000, lambda r: r.ints(2, 1, 10**5)),
    "APPS/train/46": multi(1000, lambda r: len(r.word("RSP", 1, 200_000)), 200_000),
    "APPS/train/2002": single(lambda r: r.word("abcdefghijklmnopqrstuvwxyz", 3, 5000)),
    "APPS/train/2015": single(dentist),
    "APPS/train/2027": single(lambda r: r.word("lr", 1, 10**6)),
    "APPS/train/2030": single(roads),
    "APPS/train/2045": single(knights),
    "APPS/train/2051": single(flights),
    "APPS/train/2054": single(coloured_tree),
    "APPS/train/2363": multi(1000, lambda r: r.ints(r.int(2, 50), 1, 1000)),
    "APPS/train/2366": multi(10**4, lambda r: len(r.ints(r.int(1, 150_000), 1, 10**6)), 150_000),
    "APPS/train/2372": multi(1000, lambda r: r.int(1, 10**9)),
    "APPS/train/2374": multi(10**4, pipes, 200_000),
    "APPS/train/2378": multi(20_000, lambda r: len(r.word("LRUD", 1, 10**5)), 10**5),
    "APPS/train/2380": multi(25_000, garland, 10**6),
    "APPS/train/2381": multi(10**4, lambda r: len(r.word("LR", 1, 200_000)), 200_000),
    "APPS/train/2386": multi(400, merged),
    "APPS/train/2395": multi(10**4, ternary, 50_000),
    "APPS/train/2405": robot,
}

CHECKERS = {
    "APPS/train/46": check_rock_paper,
    "APPS/train/2051": check_flights,
    "APPS/train/2054": check_coloured_tree,
    "APPS/train/2378": check_snow_walk,
    "APPS/train/2395": check_ternary,
}

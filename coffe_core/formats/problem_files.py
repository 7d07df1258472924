"""The files of one problem's folder, as tests and programs. Kattis packages and plain folders share this."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from coffe_core.errors import InputError
from coffe_core.model.languages import OTHER_LANGUAGES, Language, language_of_file
from coffe_core.model.syntax import compiles
from coffe_core.model.tasks import Case, JuryProgram, PackageFile, Solution, SourceFile
from coffe_core.model.values import Value
from coffe_core.storage.reading import read_text

MOST_BYTES, MOST_FILES = 1 << 30, 50_000
_NEVER_READ = re.compile(r"\.(?:git|hg|svn|venv|env(?:\..*|rc)?|netrc|ssh|aws|git-credentials)")
"""No part of a problem, and it may hold secrets that a release would publish."""
_LEFTOVERS = re.compile(r"\..*|.*~|__pycache__|__MACOSX")
_PYTHON_2 = re.compile(r"\bprint [^(=]|\b(?:raw_input|xrange)\(")


class ProblemFiles:
    def __init__(self, folder: Path, is_foreign: Callable[[Path], bool] = lambda path: False) -> None:
        """Raises InputError if a link leaves the folder, or it is too large."""
        self.folder, self._root, self._is_foreign = folder, folder.resolve(), is_foreign
        self._values: dict[str, Value] = {}
        self._bytes = self._entries = 0
        self.all_names = sorted(self._walk(folder, frozenset()))
        self.names = [name for name in self.all_names if not any(map(_LEFTOVERS.fullmatch, name.split("/")))]
        """Without what editors and systems leave behind."""
        self.left_out: Counter[str] = Counter()
        """How many solutions are in each language that we cannot run."""

    def text(self, name: str) -> str:
        return read_text(self.folder / name)

    def prose(self, name: str) -> str:
        """For a statement or a program, where an author's name in another encoding must not cost the problem."""
        return read_text(self.folder / name, errors="replace")

    def below(self, folder: str) -> list[str]:
        return [name for name in self.names if name.startswith(f"{folder}/")]

    def entries(self, folder: str) -> list[str]:
        """Its files and folders."""
        return sorted({f"{folder}/{name[len(folder) + 1 :].partition('/')[0]}" for name in self.below(folder)})

    def test(self, name: str, group: str, answer: str | None) -> Case:
        """`name` ends in `.in`. One with no answer takes the ground truths'."""
        output = self._value(answer) if answer else None
        return Case(input=self._value(name), output=output, group=group, name=name.removesuffix(".in"))

    def solutions(self, entries: Iterable[str], prefix: str = "") -> list[Solution]:
        """Compiled ones first, since those reach a statement's limits. Each label is its entry without `prefix`."""
        found = []
        for entry in entries:
            program = self.program(entry)
            if program and isinstance(program.language, Language):
                label = entry.removeprefix(prefix)
                found.append(Solution(code=program.code, language=program.language, files=program.files, label=label))
            elif program:
                self.left_out[OTHER_LANGUAGES.get(PurePosixPath(program.name).suffix, "Python 2")] += 1
        return sorted(found, key=lambda each: not each.language.row.is_compiled)

    def program(self, entry: str, arguments: Iterable[str] = ()) -> JuryProgram | None:
        """A file or a folder. None if it holds no source."""
        names = self.below(entry) or [entry]
        home = PurePosixPath(entry) if self.below(entry) else PurePosixPath(entry).parent
        if main := self.main_file(entry):
            language, code = language_of_file(main), self.prose(main)
            assert language is not None
            if language is Language.PYTHON and _is_python_2(code):
                return JuryProgram(name=PurePosixPath(main).name, code=code, language=None)
            others = [name for name in names if name != main and language_of_file(name) is language]
            others += self._included(language, home, code, is_a_folder=names != [entry])
            files = tuple(SourceFile(name=name.removeprefix(f"{home}/"), text=self.prose(name)) for name in others)
            name = PurePosixPath(entry).name
            return JuryProgram(name=name, code=code, language=language, files=files, arguments=tuple(arguments))
        for path in map(PurePosixPath, names):
            if path.suffix == ".ctd":
                return JuryProgram(name=path.name, code=self.text(str(path)), language="checktestdata")
            if path.suffix in OTHER_LANGUAGES or path.name == "run":
                return JuryProgram(name=path.name, code="", language=None)
        return None

    def main_file(self, entry: str) -> str | None:
        """Of a program that is a file or a folder. None if it has no source in a language that we run."""
        sources = filter(language_of_file, self.below(entry) or [entry])
        return max(sources, key=self._likeness_to_a_main_file, default=None)

    def package(self) -> Iterator[PackageFile]:
        """A test's file shares its value with the test where it can, so that a dataset stores it once."""
        for name in self.all_names:
            path = self.folder / name
            content, known = path.read_bytes(), self._values.get(name)
            value = known if known and known.get().encode() == content else Value.of(content)
            yield PackageFile(path=name, content=value, is_executable=bool(path.stat().st_mode & 0o100))

    def _included(self, language: Language, home: PurePosixPath, code: str, is_a_folder: bool) -> list[str]:
        """All the headers in a program's own folder. Beside a lone file, those that it names."""
        headers = (path for path in map(PurePosixPath, self.names) if path.suffix in language.row.included)
        near = (path for path in headers if path.is_relative_to(home))
        return [str(path) for path in near if is_a_folder or path.name in code]

    def _likeness_to_a_main_file(self, name: str) -> tuple[bool, bool]:
        language = language_of_file(name)
        is_entry = language is not None and re.search(language.row.entry, self.prose(name)) is not None
        return PurePosixPath(name).stem.lower() in ("main", "__main__"), is_entry

    def _value(self, name: str) -> Value:
        self._values[name] = Value.of(self.text(name))
        return self._values[name]

    def _walk(self, folder: Path, above: frozenset[Path]) -> Iterator[str]:
        for path in folder.iterdir():
            real, name = Path(os.path.realpath(path)), path.relative_to(self.folder).as_posix()
            if _NEVER_READ.fullmatch(path.name) or self._is_foreign(path):
                continue
            if not real.is_relative_to(self._root):
                raise InputError(f"{name} is a link that leaves its folder. Copy it with `cp -rL` if you trust it")
            if real in above or real == self._root:
                raise InputError(f"{name} is a link to a folder that holds it")
            self._entries += 1
            self._bytes += real.stat().st_size if real.is_file() else 0
            if self._bytes > MOST_BYTES or self._entries > MOST_FILES:
                raise InputError(f"it has more than {MOST_BYTES:,} bytes or {MOST_FILES:,} files, which is our limit")
            if real.is_dir():
                yield from self._walk(path, above | {real})
            elif real.is_file():
                yield name
            elif not _LEFTOVERS.fullmatch(path.name):
                raise InputError(f"{name} is a broken link, or not a regular file")


def _is_python_2(code: str) -> bool:
    first_line = code.partition("\n")[0]
    return bool(re.match(r"#!.*(?:python|pypy)2", first_line) or (not compiles(code) and _PYTHON_2.search(code)))

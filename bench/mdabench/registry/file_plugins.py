"""Plugins given as `file.py:Name`.

While such a plugin's code runs, its file is an ordinary module: it is in `sys.modules`, and child processes can import
it. At other times it is not, so two plugins may have files or helper modules of the same name.
"""

import ast
import atexit
import importlib.util
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType, SimpleNamespace

from mdabench.registry.tracking import Files, is_library_file, tracking
from mdabench.support.errors import MdabenchError, blaming

_ALIAS_PREFIX = "mdabench_file_"


@dataclass(frozen=True)
class PluginSourceFile:
    """A snapshot of a user's Python file and its helper modules. Each process that uses it executes it once."""

    path: Path
    module_name: str = field(compare=False)
    """The file's stem, or an alias if another module has that name."""
    sources: Mapping[str, bytes] = field(compare=False, repr=False)
    """The file and the sibling modules that it imports, by path relative to its directory."""
    read: Files = field(default_factory=dict, compare=False)
    """The modules and the data files that it read when it was first executed."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)

    def load(self) -> ModuleType:
        return self._get_namespace().modules[self.module_name]

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make the file and its sibling modules importable, in place of any other modules of their names."""
        with self._get_namespace().activate():
            yield

    def is_source(self, path: str) -> bool:
        """Whether `path` is this process's copy of one of `sources`."""
        directory = self._get_namespace().directory
        return Path(path).is_relative_to(directory) and Path(path).relative_to(directory).as_posix() in self.sources

    def _get_namespace(self, read: Files | None = None) -> "_Namespace":
        if self.token not in _namespaces:
            _namespaces[self.token] = self._execute({} if read is None else read)
        return _namespaces[self.token]

    def _execute(self, read: Files) -> "_Namespace":
        directory, source = self.path.parent, self.sources[self.path.name]
        if any(_read_or_none(directory / name) != content for name, content in self.sources.items()):
            directory = _write_temporary_files(self.sources)  # on another machine, or edited since the run began
        search_path = [directory]
        if self.module_name != self.path.stem:
            search_path.append(_write_temporary_files({f"{self.module_name}.py": source}))
        module = ModuleType(self.module_name)
        module.__file__ = path = str(directory / self.path.name)
        namespace = _Namespace(directory, search_path, {self.module_name: module})
        with (
            _hide_modules(_find_imported_siblings(directory)),
            namespace.activate(),
            isolate_stdout_and_cwd(),
            tracking(read, (path,)),
            blaming(f"Loading {self.path.name}"),
        ):
            exec(compile(source, path, "exec"), vars(module))
        return namespace


@dataclass(frozen=True)
class _Namespace:
    """The modules of one `PluginSourceFile` in this process."""

    directory: Path
    search_path: list[Path]
    modules: dict[str, ModuleType]

    @contextmanager
    def activate(self) -> Iterator[None]:
        entries = [str(directory) for directory in self.search_path]
        with _hide_modules(self.modules):
            sys.modules.update(self.modules)
            before = [*sys.modules]
            sys.path += entries  # last, so that a model in dgl.py can import dgl
            try:
                yield
            finally:
                for entry in set(entries) & set(sys.path):
                    del sys.path[len(sys.path) - 1 - sys.path[::-1].index(entry)]
                added = sys.modules.keys() - before if [*sys.modules] != before else ()  # the test is much faster
                owned = [*filter(sys.modules.__contains__, self.modules), *filter(self._owns_module, added)]
                self.modules.update({name: sys.modules.pop(name) for name in owned})

    def _owns_module(self, name: str) -> bool:
        # PyTorch Geometric caches the code that it generates for a layer as MODULE_CLASS_propagate.
        is_generated = name.endswith(("_propagate", "_edge_updater")) and name.startswith(tuple(self.modules))
        return is_generated or _is_sibling(name, self.directory)


_namespaces: dict[str, _Namespace] = {}


def load_source_file(path: Path) -> PluginSourceFile:
    """Take a snapshot of the file at `path` and execute it, even if an earlier snapshot has been executed."""
    if not path.is_file():
        raise MdabenchError(f"There is no file {path}.")
    importlib.invalidate_caches()
    with _hide_modules(_find_imported_siblings(path.parent)):
        name = path.stem if _is_name_available(path) else _ALIAS_PREFIX + path.stem.replace(".", "_")
    file = PluginSourceFile(path, name, _collect_sources(path))
    file._get_namespace(file.read)
    return file


@contextmanager
def isolate_stdout_and_cwd() -> Iterator[None]:
    """Send what a plugin prints to standard error, and restore the working directory afterwards."""
    with redirect_stdout(sys.stderr), chdir(Path.cwd()):
        yield


def _is_name_available(path: Path) -> bool:
    """Whether importing the stem of `path` finds no module other than `path`."""
    if "." in path.stem or path.stem in sys.modules:
        return False
    spec = importlib.util.find_spec(path.stem)
    return spec is None or (spec.origin is not None and Path(spec.origin).resolve() == path)


def _collect_sources(path: Path) -> dict[str, bytes]:
    """`path`, and the sibling modules and packages that its import statements name, recursively."""
    sources: dict[str, bytes] = {}
    pending, visited = [path], {path.stem}
    while pending:
        file = pending.pop()
        sources[file.relative_to(path.parent).as_posix()] = source = file.read_bytes()
        for name in sorted(_find_imported_names(source) - visited):
            visited.add(name)
            pending += [*path.parent.glob(f"{name}.py"), *sorted(path.parent.glob(f"{name}/**/*.py"))]
    return sources


def _find_imported_names(source: bytes) -> set[str]:
    names: list[str] = []
    with suppress(SyntaxError):  # it is reported if the module is executed
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}


def _find_imported_siblings(directory: Path) -> list[str]:
    stems = {entry.stem for entry in directory.iterdir()}
    return [name for name in [*sys.modules] if name.partition(".")[0] in stems and _is_sibling(name, directory)]


def _is_sibling(name: str, directory: Path) -> bool:
    """Whether the top-level package of the imported module `name` lies in `directory`."""
    top = vars(sys.modules.get(name.partition(".")[0]) or SimpleNamespace())
    paths = [top["__file__"]] if top.get("__file__") and "__path__" not in top else top.get("__path__") or ()
    is_local = any(Path(path).parent == directory and not is_library_file(f"{path}/") for path in paths)
    return is_local and name not in ("__main__", "__mp_main__")


@contextmanager
def _hide_modules(names: Iterable[str]) -> Iterator[None]:
    hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    try:
        yield
    finally:
        sys.modules.update(hidden)


def _read_or_none(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _write_temporary_files(files: Mapping[str, bytes]) -> Path:
    directory = Path(tempfile.mkdtemp(prefix="mdabench-")).resolve()
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory

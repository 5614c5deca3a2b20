"""What goes around each fit: its own helper modules, a note of the files that it reads, and no side effects."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from mdabench.registry.file_plugins import isolate_stdout_and_cwd
from mdabench.registry.specs import Configured
from mdabench.registry.tracking import Files, own_package, tracking

# A model may keep what it read for its later fits, so all that it has read in this process counts for each of them.
_read: defaultdict[object, Files] = defaultdict(dict)


def is_imported(plugin: Configured) -> bool:
    return plugin.spec.target in _read


@contextmanager
def watched(model: Configured, sampler: Configured) -> Iterator[Files]:
    """Import both plugins, and yield the files behind the work that follows. They are complete once it is done."""
    files: Files = {}
    with sampler.spec.activate_file(), model.spec.activate_file(), isolate_stdout_and_cwd():
        for plugin in (model, sampler):
            target = plugin.spec.target
            with tracking(_read[target], own_package(target)):
                plugin.load()
            files |= _read[target] | (plugin.spec.file.read if plugin.spec.file else {})
        key = model.spec.target, repr(model.values), sampler.spec.target
        with tracking(_read[key], own_package(model.spec.target)):
            yield files
        files |= _read[key]
    # A worker may have its copy of these in a temporary directory. The cache key covers their content.
    for source_file in filter(None, (model.spec.file, sampler.spec.file)):
        for path in [path for path in files if source_file.is_source(path)]:
            del files[path]

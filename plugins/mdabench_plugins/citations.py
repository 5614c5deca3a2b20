"""Citations of the built-in plugins, indexed by key."""

from pathlib import Path

from mdabench import read_citations

CITATIONS = {
    key: citation
    for file in sorted(Path(__file__).parent.rglob("citations.toml"))
    for key, citation in read_citations(file.read_text(encoding="utf-8")).items()
}

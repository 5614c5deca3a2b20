"""Converts the fields of records in earlier formats to the current one."""

from typing import Any

from mdabench.data.loading import FILE_DATASET


def migrate_record(fields: dict[str, Any]) -> dict[str, Any]:
    if fields.get("format") in (1, 2):
        fields = _migrate_to_format_3(fields)
    return _migrate_to_format_4(fields) if fields.get("format") == 3 else fields


def _migrate_to_format_4(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 3 had no verification. Built-in plugins pass it in the test suite."""
    table = dict(fields["table"])
    table["unverified"] = table.pop("undeclared_inputs", False)
    plugins = filter(None, (fields["model"], fields.get("sampler")))
    is_built_in = all(plugin.get("distribution") == "mdabench" for plugin in plugins)
    return fields | {"format": 4, "table": table, "verification": "passed" if is_built_in else None}


def _migrate_to_format_3(fields: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 had their configuration spread over their fields, and no `grid`, which then is the first."""
    plugins = {kind: fields[kind] for kind in ("model", "sampler", "protocol", "dataset") if fields.get(kind)}
    settings = {
        kind: {name: plugin["parameters"][name] for name in plugin.pop("changed")} for kind, plugin in plugins.items()
    }
    config = {
        "model": fields["model"]["name"],
        "protocol": fields["protocol"]["name"],
        "dataset": FILE_DATASET if "path" in settings["dataset"] else fields["dataset"]["name"],
        "sampler": None if fields.pop("default_sampler") else fields["sampler"]["name"],
        "ratio": fields.pop("ratio"),
        "settings": settings,
        "tune": fields.pop("trials", 0),
        "precision": fields.pop("precision"),
        **{name: fields["table"][name] for name in ("seed", "test_negatives", "leaks")},
    }
    return fields | {"format": 3, "config": config}

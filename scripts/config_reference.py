"""Prints docs/config.md from configs/schema.json."""

import json
from pathlib import Path
from typing import Any

RULES = json.loads((Path(__file__).parents[1] / "configs/schema.json").read_text())
READING = (
    "variable",
    "resize",
    "color",
    "image_order",
    "skip_unreadable",
    "header",
    "row_labels",
    "label_columns",
    "skip_lines",
    "keep_columns",
    "drop_columns",
    "keep_rows",
    "drop_rows",
    "delimiter",
    "decimal",
    "totals",
    "encoding",
)
RESOURCES = ("device", "threads", "memory_limit")

INTRODUCTION = """# Config reference

<!-- Written by scripts/config_reference.py from configs/schema.json. -->

A config is a JSON object whose `job` names one of the sections below; without one it is `factorize`.
Except in a study or a simulation, each key is also a flag: `sparseness_w` is `--sparseness-w`. See
[`snmf run`](commands.md#run) for paths and `--set`."""


def resolved(rule: dict[str, Any]) -> dict[str, Any]:
    reference = rule.get("anyOf", [rule])[0].get("$ref")
    return {**RULES["$defs"][reference.split("/")[-1]], **rule} if reference else rule


def values_of(rule: dict[str, Any]) -> str:
    if choices := rule.get("enum", rule.get("examples")):
        text = ", ".join(f"`{value}`" for value in choices if value is not None)
    elif "maximum" in rule:
        most = rule["maximum"]
        text = f"{rule['minimum']} or more" if most > 2e9 else f"{rule['minimum']} to {most:,}"
        text += ", or `planted`" if "pattern" in rule else ""
    else:
        kinds = {"boolean": "true or false", "string": "text", "number": "a number"}
        text = "a path" if "format" in rule else next(kinds[kind] for kind in kinds if kind in rule["type"])
    return text + ("; or a list" if "anyOf" in rule else "")


def rows_of(properties: dict[str, Any], prefix: str = "") -> list[str]:
    rows = []
    for key, unresolved in properties.items():
        rule = resolved(unresolved)
        if "properties" in rule:
            rows += rows_of(rule["properties"], f"{key}.")
        elif "description" in rule:
            default = rule.get("default", ...)
            shown = (
                "required" if default is ... else "" if default is None else f"`{json.dumps(default).strip(chr(34))}`"
            )
            rows.append(f"| `{prefix}{key}` | {shown} | {values_of(rule)} | {rule['description']} |")
    return rows


def section(title: str, about: str, properties: dict[str, Any]) -> str:
    return "\n".join(
        [
            f"## {title}",
            "",
            about,
            "",
            "| Key | Default | Values | Meaning |",
            "|---|---|---|---|",
            *rows_of(properties),
        ]
    )


def job_section(name: str) -> str:
    job = RULES["$defs"][name]
    about = job["description"] + "."
    for title, keys in (("Reading", READING), ("Resources", RESOURCES)):
        if taken := [key for key in keys if key in job["properties"]]:
            lacking = [f"`{key}`" for key in keys if key not in taken]
            about += f" With the keys of [{title}](#{title.lower()})" + (
                f", except {' and '.join(lacking)}." if lacking else "."
            )
    return section(
        name, about, {key: rule for key, rule in job["properties"].items() if key not in READING + RESOURCES}
    )


def main() -> None:
    sections = [job_section(job["$ref"].split("/")[-1]) for job in RULES["oneOf"]]
    sections.append(
        section("Reading", "How [an input](formats.md) is read.", {key: RULES["$defs"][key] for key in READING})
    )
    sections.append(section("Resources", "Where a job runs.", {key: RULES["$defs"][key] for key in RESOURCES}))
    print(INTRODUCTION, *sections, sep="\n\n")


if __name__ == "__main__":
    main()

"""The API's reference page, made of its OpenAPI document."""

from pathlib import Path
from typing import Any

import jinja2


def reference_page(document: dict[str, Any]) -> str:
    groups: dict[str, list[dict[str, Any]]] = {}
    for path, methods in (document["paths"] | document["x-streams"]).items():
        for method, operation in methods.items():
            groups.setdefault(operation["tags"][0], []).append(
                operation | {"method": method.upper(), "path": path}
            )
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_suffix(".html").read_text(), autoescape=True
    )
    return template.render(info=document["info"], groups=groups, schemas=document["components"]["schemas"])

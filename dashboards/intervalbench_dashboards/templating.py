"""The package's templates. Everything put into one is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader

from intervalbench_dashboards.wording import plural

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.filters["plural"] = plural


def render(template: str, **values: Any) -> str:
    """Fill in one of the templates in templates/."""
    return _TEMPLATES.get_template(template).render(values)

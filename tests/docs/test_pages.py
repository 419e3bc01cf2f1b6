"""The manual's pages are current, and lead to each other."""

import re

import pytest
from support.examples import reference_pages
from support.playbooks import CHECKOUT

PAGES = sorted(
    path for pattern in ("*.md", "docs/**/*.md", "roles/*/*.md", "examples/**/*.md") for path in CHECKOUT.glob(pattern)
)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Those within the repository, as (file, anchor)."""
    for target in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _mark, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_the_reference_is_current():
    committed = {path.name: path.read_text() for path in CHECKOUT.glob("docs/reference/*.md")}
    assert committed == reference_pages(), "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_resolve(page):
    broken = [
        (path, anchor) for path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []

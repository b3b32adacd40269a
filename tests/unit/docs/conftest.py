"""Reads the manual. A test that takes `page` runs once for each Markdown file."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
PLACES = ("*.md", "awx/**/*.md", "docs/**/*.md", "examples/**/*.md", "molecule/lab/**/*.md", "roles/*/README.md")


@dataclass(frozen=True)
class Page:
    path: Path

    @property
    def name(self):
        return str(self.path.relative_to(CHECKOUT))

    @property
    def text(self):
        return self.path.read_text(encoding="utf-8")

    @property
    def prose(self):
        return FENCED.sub("", self.text)

    @property
    def spans(self):
        """What stands in backticks."""
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]

    @property
    def anchors(self):
        """As GitHub makes them."""
        headings = re.findall(r"^#+ (.*)", re.sub(r"\]\([^)]*\)", "]", self.prose), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    @property
    def links(self):
        """The file and anchor of each relative link."""
        targets = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", self.prose)
        return [((self.path.parent / file).resolve() if file else self.path, anchor) for file, anchor in targets]

    @property
    def rows(self):
        """The rows of all tables, each by the names of its columns."""
        rows = []
        for table in re.findall(r"(?:^\|.*\n)+", self.prose, re.MULTILINE):
            header, _rule, *body = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
            rows += [{name.strip(): cell.strip() for name, cell in zip(header, row)} for row in body]
        return rows

    def blocks(self, *languages):
        return [textwrap.dedent(body) for language, body in FENCED.findall(self.text) if language in languages]


PAGES = [Page(path) for place in PLACES for path in sorted(CHECKOUT.glob(place))]


def pytest_generate_tests(metafunc):
    if "page" in metafunc.fixturenames:
        metafunc.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="session")
def pages():
    return {page.name: page for page in PAGES}


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT

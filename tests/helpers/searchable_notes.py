"""A bank of notes to search."""

from collections import namedtuple

from wfm.memory.bank import Bank
from wfm.memory.search import match

Hit = namedtuple("Hit", "path excerpt")


class Notes:
    """A bank's notes by their bare names. It is opened anew for each search, as a command does."""

    def __init__(self, project):
        self.project = project

    @property
    def bank(self):
        return Bank.open(self.project.root)

    def path(self, name):
        return self.project.root / f".cline/notes/{name}.md"

    def write(self, **texts):
        self.project.write({f".cline/notes/{name}.md": text for name, text in texts.items()})
        return self

    def hits(self, query, limit=5, *, embeddings=True):
        matches = match(self.bank, query, embeddings=embeddings)
        return [Hit(path, matches.excerpt(path)) for path in matches.best(limit)]

    def find(self, query, limit=5, **options):
        hits = self.hits(query, limit, **options)
        return [hit.path.rpartition("/")[2].removesuffix(".md") for hit in hits]

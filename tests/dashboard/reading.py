"""Reads the page as one without a browser would."""

from html.parser import HTMLParser
from pathlib import Path

from wfm import write_dashboard


class Page(HTMLParser):
    def __init__(self, project):
        super().__init__()
        self.result = write_dashboard(cwd=project.root)
        self.source = Path(self.result.path).read_text()
        self.tags, self._open, self._texts = [], [], {}
        self.feed(self.source)

    def __getitem__(self, id):
        """The words in the element with this id."""
        return " ".join("".join(self._texts[id]).split())

    def __contains__(self, id):
        return id in self._texts

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag not in ("meta", "link"):
            self._open.append((tag, dict(attrs).get("id")))
            self.handle_data(" " * (tag != "code"))

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        for _, id in self._open:
            self._texts.setdefault(id, []).append(data)

"""Reads the page as one without a browser would."""

from html.parser import HTMLParser
from pathlib import Path

from wfm import write_dashboard


class Page(HTMLParser):
    def __init__(self, project, file=None):
        """The project's dashboard, or else its `file`."""
        super().__init__()
        self.result = None if file else write_dashboard(cwd=project.root)
        self.source = (project.root / file if file else Path(self.result.path)).read_text()
        self.tags, self._open, self._texts = [], [], {}
        self.feed(self.source)

    def __getitem__(self, id):
        """The words in the element with this id."""
        return " ".join("".join(self._texts[id]).split())

    def __contains__(self, id):
        return id in self._texts

    def having(self, name):
        return [attributes for _, attributes in self.tags if name in attributes]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag not in ("meta", "link", "input"):
            self._open.append((tag, dict(attrs).get("id")))
            self.handle_data(" " * (tag != "code"))

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        for _, id in self._open:
            self._texts.setdefault(id, []).append(data)

"""Makes docs/dashboard.png: PYTHONPATH=tests python tests/integration/dashboard/screenshot.py"""

import tempfile
from pathlib import Path

from integration.dashboard import story
from integration.dashboard.browsing import chromium

from helpers.projects import CHECKOUT


def main():
    with tempfile.TemporaryDirectory() as directory, chromium() as browser:
        url = story.page_in(Path(directory))
        page = browser.new_page(viewport={"width": 1200, "height": 900}, locale="en-GB")
        page.goto(url)
        charts = page.locator("#convergence").bounding_box()
        top = {"x": 0, "y": 0, "width": 1200, "height": charts["y"] + charts["height"] + 15}
        page.screenshot(path=CHECKOUT / "docs/dashboard.png", clip=top, full_page=True)


if __name__ == "__main__":
    main()

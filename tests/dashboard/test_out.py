"""Which files `--out` may replace."""

import pytest

import wfm


@pytest.mark.parametrize(
    "out", ["index.html", "empty.py", "deleted/page.html", "untracked.html", "link", ".git/config"]
)
def test_a_file_that_wfm_did_not_write_stays(project, out):
    project.commit({"index.html": "<!doctype html>Mine", "empty.py": "", "deleted/page.html": "x"})
    project.write({"untracked.html": "Mine"}).run("rm", "-r", "deleted")
    (project.root / "link").symlink_to("index.html")
    before = project.snapshot()
    done = project.wfm("dashboard", "--out", out)
    assert (done.returncode, project.snapshot()) == (2, before)
    assert f"{out} is not a dashboard that wfm wrote" in done.stderr


def test_an_empty_file_is_filled_and_a_committed_dashboard_is_replaced(project):
    project.commit()
    page = project.write({"page.html": ""}).root / "page.html"
    wfm.write_dashboard(out="page.html", cwd=project.root)
    head = project.commit(
        {"page.html": b"\xef\xbb\xbf" + page.read_bytes().replace(b"\n", b"\r\n")}
    )
    wfm.write_dashboard(out="page.html", cwd=project.root)
    assert head[:8] in page.read_text()
    page.unlink()
    assert wfm.write_dashboard(out="page.html", cwd=project.root).path == str(page)

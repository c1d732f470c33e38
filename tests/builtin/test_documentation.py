import pytest

import wfm

from helpers.runs import RunDriver

SECTIONS = ("Context", "Decision", "Alternatives", "Consequences", "Status")
PAGE = "# Cache\n" + "".join(f"## {name}\nWords.\n" for name in SECTIONS)


def locate(driver, path="docs/cache.md", **more):
    return driver.do("locate", document=path, title="Cache", audience="Maintainers", **more)


def write(driver, files):
    return driver.do("write", files, summary="The cache is an LRU.", self_score=8)


def test_a_new_decision_is_filled_revised_and_remembered(project):
    wfm.remember("The cache holds 512 entries", cwd=project.root)
    driver = RunDriver(project, "documentation", "Explain eviction")
    assert "512 entries" in locate(driver, is_decision=True).prompt
    partial = PAGE.replace("## Status\nWords.", "## Status")
    assert "missing or blank: Status" in write(driver, {"docs/cache.md": partial}).prompt
    write(driver, {"docs/cache.md": PAGE})
    driver.do("review", review_score=3)
    assert "objections" in driver.refusal
    assert "No example" in driver.do("review", review_score=3, objections=["No example"]).prompt
    write(driver, {"docs/cache.md": PAGE + "An example.\n"})
    now = driver.do("review", review_score=4)
    assert (now.status, now.results["result"]) == ("completed", "Reviewed at 4 of 5.")
    note = (project.root / now.results["note"]).read_text()
    assert all(said in note for said in ("is an LRU", "quality 80"))


def test_any_other_page_has_headings_of_its_own_and_makes_no_bank(project):
    driver = RunDriver(project, "documentation")
    assert "Alternatives" not in locate(driver, headings=["Install", "Use"]).prompt
    assert "blank: Use" in write(driver, {"docs/cache.md": "## Install\nSo.\n"}).prompt
    write(driver, {"docs/cache.md": "## Install\nSo.\n## Use\nSo.\n"})
    assert driver.do("review", review_score=5).status == "completed"
    assert driver.file("execution_metrics.json")["files_modified"] == ["docs/cache.md"]
    assert not (project.root / ".cline").exists()


def test_a_page_is_edited_or_else_said_to_be_right_already(project):
    project.commit({"docs/cache.md": PAGE})
    right = {"summary": "It is there", "self_score": 9, "already_right": True}
    driver = RunDriver(project, "documentation")
    locate(driver)
    write(driver, {})
    assert "the document is edited" in driver.refusal
    driver.do("write", **right)
    assert "Left as it was" in driver.do("review", review_score=4).results["result"]

    driver = RunDriver(project, "documentation")
    locate(driver)
    driver.do("write", **right)
    driver.do("review", review_score=3, objections=["No example"])
    assert driver.do("write", **right).phase == "write"


def test_an_existing_page_keeps_its_form_and_is_flagged_if_it_fails_twice(project):
    wfm.init(cwd=project.root)
    project.commit({"README.rst": "Cache\n=====\n"})
    driver = RunDriver(project, "documentation")
    locate(driver, "README.rst")
    write(driver, {"cache.py": "x"})
    assert "cache.py" in driver.refusal
    (project.root / "cache.py").unlink()
    for text in ("Wrong\n", "Worse\n"):
        write(driver, {"README.rst": text})
        driver.do("review", review_score=2, objections=["It is wrong"])
    assert driver.at == ("failed", "flag")
    (note,) = (project.root / ".cline/notes").iterdir()
    assert "Do not rely on `README.rst`" in note.read_text()


@pytest.mark.parametrize("path", ["../out.md", ".cline/a.md", "a/b.md", "new.py"])
def test_a_path_that_cannot_be_a_document_is_asked_for_again(project, path):
    project.commit({"a": "a file"})
    now = locate(RunDriver(project, "documentation"), path)
    assert now.phase == "locate"
    assert path in now.prompt
    assert not (project.root / path).exists()

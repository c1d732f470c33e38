def test_recall_searches_a_project_that_has_no_bank(serve, project):
    project.commit({"AGENTS.md": "Never touch the zebra table.\n"})
    (found,) = serve(project.root).call("recall", query="zebra")["results"]
    assert (found["path"], found["excerpt"]) == ("AGENTS.md", "Never touch the zebra table.")

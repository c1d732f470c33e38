"""Which forge a remote is, and which token goes there. No request leaves loopback."""

import os

import pytest
from forges.fake import Answer, Server

from wfm import process
from wfm.errors import InputError
from wfm.forge_table import FORGES
from wfm.forges import find_forge, find_site
from wfm.forges.github import api_root
from wfm.forges.site import Address, load_adapter
from wfm.paths import CONFIG_PATH

GHE = "https://ghe.invalid/o/r"


def site(project, url, settings="{}"):
    project.git("config", "remote.origin.url", url)
    project.write({CONFIG_PATH: f"forge: {settings}\n"})
    return find_site(project.root, probe=False)


@pytest.mark.parametrize(
    ("url", "settings", "kind", "server", "path"),
    [
        ("git@github.com:o/r.git", "", "github", "https://github.com", "o/r"),
        ("ssh://git@ssh.github.com:443/o/r", "", "github", "https://github.com", "o/r"),
        ("https://me:pw@GitHub.com:443/o/r.git/", "gitea", "github", "https://github.com", "o/r"),
        ("https://gitlab.com/a/b/c.git", "", "gitlab", "https://gitlab.com", "a/b/c"),
        ("codeberg.org:/o/r", "", "gitea", "https://codeberg.org", "o/r"),
        ("https://g.invalid:8443/git/o/r", "Forgejo", "gitea", "https://g.invalid:8443/git", "o/r"),
        ("ssh://git@g.invalid:2222/a/b/c.git", "GitLab", "gitlab", "https://g.invalid", "a/b/c"),
        ("git@[::1]:o/r", "{kind: gitea, url: 'http://[::1]:3'}", "gitea", "http://[::1]:3", "o/r"),
    ],
)  # fmt: skip
def test_a_remote_is_read(project, url, settings, kind, server, path):
    found = site(project, url, settings)
    assert (found.kind, found.server.url, found.project) == (kind, server, path)


@pytest.mark.parametrize(
    "url",
    ["/srv/o/r.git", "../a:b/c", "file:///o/r", "ext::sh -c x/y/z", "https://g.invalid:x/o/r"],
)
def test_a_remote_without_a_host_is_not_a_forge(project, url):
    assert site(project, url, "gitea") is None


def test_there_is_none_without_a_remote_or_if_the_settings_say_so(project):
    assert find_forge(project.root) is None
    assert site(project, "git@github.com:o/r", "none") is None


@pytest.mark.parametrize(
    ("server", "root"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://team.ghe.com", "https://api.team.ghe.com"),
        ("https://ghe.invalid", "https://ghe.invalid/api/v3"),
    ],
)
def test_githubs_api_is_where_its_kind_of_host_keeps_it(server, root):
    assert api_root(Address.parse(server)) == root


@pytest.mark.parametrize(
    ("url", "settings", "said"),
    [
        (GHE, "githb", "github"),
        (GHE, "{remote: upstream}", "origin"),
        (GHE, "{url: 'https://other.invalid'}", "correct it"),
        (GHE, "{url: 'https://ghe.invalid:8080'}", "correct it"),
        ("git@ghe.invalid:o/r", "{url: 'https://ghe.invalid@other.invalid'}", "correct it"),
    ],
)
def test_settings_cannot_name_another_place(project, url, settings, said):
    with pytest.raises(InputError) as refused:
        site(project, url, settings)
    assert said in refused.value.hint


def test_settings_cannot_choose_a_remote_on_another_host(project):
    project.git("remote", "add", "upstream", "git@ghe.invalid:team/r")
    project.git("remote", "add", "stranger", "https://other.invalid/o/r")
    assert site(project, GHE, "{kind: gitea, remote: upstream}").project == "team/r"
    with pytest.raises(InputError, match="another host") as refused:
        site(project, GHE, "{kind: gitea, remote: stranger}")
    project.git(*refused.value.hint.split("`")[1].split()[1:])
    assert site(project, GHE, "{kind: gitea, remote: stranger}").url == "https://other.invalid/o/r"


def test_a_gitea_token_with_no_host_is_explained(project, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "unsent")
    assert "GITEA_HOST=https://ghe.invalid" in site(project, GHE, "gitea").no_token().hint


def test_the_clones_own_configuration_can_resolve_an_ssh_alias(project):
    project.git("config", "wfm.forgeUrl", "https://github.com")
    assert site(project, "work:o/r").url == "https://github.com/o/r"


@pytest.fixture
def gh(tmp_path, monkeypatch):
    """Logged in to one host. Like the real one, it prefers a variable for any other."""
    script = tmp_path / "bin/gh"
    script.parent.mkdir()
    script.write_text(
        '#!/bin/sh\n[ "$4" = known.invalid ] && echo from-gh || printenv GH_ENTERPRISE_TOKEN\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("url", "kind", "variables", "token"),
    [
        ("git@github.com:o/r", "", "", "GITHUB_TOKEN"),
        ("git@github.com:o/r", "", "GITHUB_SERVER_URL=https://ghe.invalid", None),
        ("git@gitlab.com:o/r", "", "", "GITLAB_TOKEN"),
        ("git@gitlab.com:o/r", "", "GITLAB_HOST=ghe.invalid", None),
        ("https://github.com.invalid/o/r", "github", "", None),
        (GHE, "github", "", None),
        (GHE, "gitlab", "", None),
        (GHE, "github", "GH_HOST=ghe.invalid", "GH_ENTERPRISE_TOKEN"),
        (GHE, "github", "GITHUB_SERVER_URL=https://ghe.invalid", "GITHUB_TOKEN"),
        (GHE, "gitlab", "CI_SERVER_URL=https://ghe.invalid/", "GITLAB_TOKEN"),
        (GHE, "gitea", "", None),
        ("http://127.0.0.1:3000/o/r", "gitea", "", "GITEA_TOKEN"),
        ("http://127.0.0.1:3000/o/r", "gitea", "GITEA_HOST=ghe.invalid", None),
        (GHE, "gitea", "GITEA_HOST=ghe.invalid", "GITEA_TOKEN"),
        (GHE, "gitea", "GITHUB_SERVER_URL=https://ghe.invalid", "GITEA_TOKEN"),
        (GHE, "gitea", "GITEA_HOST=other.invalid", None),
        (GHE, "gitlab", "WFM_FORGE_TOKEN=own", "own"),
        ("http://ghe.invalid/o/r", "gitea", "WFM_FORGE_TOKEN=own", None),
        ("https://known.invalid/o/r", "github", "", "from-gh"),
        ("https://me:in%2Burl@ghe.invalid/o/r", "gitlab", "", "in+url"),
        ("https://gitlab-ci-token:job@ghe.invalid/o/r", "gitlab", "", None),
    ],
)
def test_a_token_goes_only_to_its_own_host(project, monkeypatch, gh, url, kind, variables, token):
    for name in ("GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"):
        monkeypatch.setenv(name, f" {name}\r\n")
    if variables:
        monkeypatch.setenv(*variables.split("="))
    found = site(project, url, kind)
    assert (found.login and found.login.secret) == token
    assert not (token and token in repr(found) + repr(found.remote))


def test_git_does_not_prompt_for_a_token(project, monkeypatch):
    project.hook("ask", "echo typed")
    monkeypatch.setenv("GIT_ASKPASS", str(project.root / ".git/hooks/ask"))
    assert site(project, GHE, "gitea").login is None


def test_an_unknown_host_is_identified_without_a_token(hosted):
    hosted.server.requests.clear()
    assert find_forge(hosted.project.root).name in type(hosted).__name__
    assert {request.headers["Authorization"] for request in hosted.server.requests} == {None}


@pytest.mark.parametrize(
    ("answer", "name"),
    [
        (Answer(200, b"<html>Any page</html>"), None),
        (Answer(403, {"message": "Only signed in user is allowed to call APIs."}), "Gitea"),
    ],
)
def test_a_plain_web_server_is_not_a_forge_but_a_private_gitea_is(project, answer, name):
    with Server(lambda _: answer) as server:
        project.git("remote", "add", "origin", f"{server.origin}/o/r.git")
        assert getattr(find_forge(project.root), "name", None) == name


@pytest.mark.parametrize("kind", FORGES)
def test_no_command_sees_a_token_that_an_adapter_reads(project, monkeypatch, kind):
    for name in ("GH_HOST", "GITHUB_SERVER_URL", "GITLAB_HOST", "GITEA_HOST"):
        monkeypatch.setenv(name, "https://ghe.invalid")
    names = load_adapter(kind).token_variables(site(project, GHE, kind))
    assert names
    assert process.without_tokens(dict.fromkeys([*names, "PATH"], "x")) == {"PATH": "x"}

import json

import pytest

MAKEFILE = ".PHONY: lint test\nlint test:\n\ttrue\ndocs-%:\n\ttrue\n"


def package(*scripts, **more):
    return json.dumps({"scripts": dict.fromkeys(scripts, "true"), **more}, indent=2)


@pytest.mark.parametrize(
    "command", ["npm run lint", "pnpm lint --fix", "CI=1 yarn run lint", "pnpm i && bun run lint"]
)
def test_a_renamed_script_is_gone(noted, command):
    noted.project.commit({"package.json": package("lint"), "web/package.json": package("lint")})
    noted.says(f"```bash\n{command}  # Before a commit\n```\n")
    commit = noted.project.commit({"package.json": package("check")})
    assert [(s.cites.split()[1:], s.kind, s.line, s.commit) for s in noted.flags()] == [
        (["run", "lint"], "gone", 2, commit)
    ]


@pytest.mark.parametrize("command", ["cd web && npm run dev", "pnpm -C web dev", "npm run dev"])
def test_a_script_of_a_package_in_a_folder(noted, command):
    noted.project.commit({"web/package.json": package("dev")})
    noted.says(f"Start it with `{command}`.\n")
    noted.project.commit({"web/package.json": package("start")})
    assert [stale.kind for stale in noted.flags()] == ["gone"]


def test_a_script_that_became_a_dependencys_program_still_runs(noted):
    noted.project.commit({"package.json": package("eslint")})
    noted.says("Run `pnpm eslint`.\n")
    noted.project.commit({"package.json": package(devDependencies={"eslint": "9"})})
    assert noted.stale() == []


def test_a_removed_make_target_is_gone_although_phony_lists_it(noted):
    noted.project.commit({"Makefile": MAKEFILE})
    noted.says("Run `make -j 4 lint V=1`, `make test` and `make docs-html`.\n")
    noted.project.commit({"Makefile": MAKEFILE.replace("lint test:", "test:")})
    assert noted.stale() == ["make lint is gone"]


@pytest.mark.parametrize(
    ("command", "makefile", "expected"),
    [
        ("npm run deploy", "", ["npm run deploy does not exist"]),
        ("npm test", "", ["npm run test does not exist"]),
        ("make deploy", MAKEFILE, ["make deploy does not exist"]),
        ("make deploy", f"include rules.mk\n{MAKEFILE}", []),
        ("make -f other.mk deploy", MAKEFILE, []),
        ("pnpm install && pnpm prettier --check . && npm publish", "", []),
        ("git clone $URL && cd zlib && make install", MAKEFILE, []),
        ("make sure that it runs", MAKEFILE, []),
        ("npm run <script>", "", []),
    ],
)
def test_a_task_that_never_existed(noted, command, makefile, expected):
    files = {"package.json": package("lint"), "Makefile": makefile}
    noted.project.commit({**files, noted.note: f"Run `{command}`.\n"})
    assert noted.stale() == expected

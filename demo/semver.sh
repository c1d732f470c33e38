#!/bin/sh
# Shows wfm on semver 3.2.2. It catches a hollow test, and then applies every fix that ruff has,
# three of which break the tests.
set -eu
cd "$(dirname "$0")/.."
demo=$PWD/.demo

echo "Installing wfm, ruff and pytest, and downloading semver 3.2.2, into .demo/"
"${PYTHON:-python3}" -m venv "$demo/venv"
PATH=$demo/venv/bin:$PATH
export PIP_DISABLE_PIP_VERSION_CHECK=1
PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
  pip install --quiet . ruff pytest pytest-cov packaging
pip download --quiet --no-deps --no-binary semver --dest "$demo" semver==3.2.2
rm -rf "$demo/semver-3.2.2" "$demo/result"
tar -xzf "$demo/semver-3.2.2.tar.gz" -C "$demo" --no-same-owner

cd "$demo/semver-3.2.2"
export GIT_CONFIG_GLOBAL=/dev/null XDG_CACHE_HOME="$demo/cache" XDG_STATE_HOME="$demo/state"
git init --quiet --initial-branch main
git config user.name "wfm demo"
git config user.email demo@example.invalid
git add --all
git commit --quiet --message "semver 3.2.2"

printf '\nA change adds a method, and a test that covers every line of it and passes:\n\n'
cat >"$demo/method.py" <<'END'

    def is_stable(self) -> bool:
        return self.major >= 1 and self.prerelease is None
END
sed '/return cls(self._major, self._minor, self._patch + 1)/r ../method.py' \
  src/semver/version.py >"$demo/version.py"
cp "$demo/version.py" src/semver/version.py
cat >tests/test_stable.py <<'END'
from semver import Version


def test_is_stable():
    Version.parse("1.2.3").is_stable()
END
tail -n 2 "$demo/method.py" tests/test_stable.py | grep -v '^==>'
printf '\n$ wfm prove --require pinned\n\n'
status=0
wfm prove --require pinned || status=$?
[ "$status" -eq 1 ] || { echo "wfm prove should have exited with 1, not $status"; exit 1; }

printf '\nNow the test gets assertions.\n'
cat >tests/test_stable.py <<'END'
from semver import Version


def test_is_stable():
    assert Version.parse("1.0.0").is_stable()
    assert not Version.parse("0.9.0").is_stable()
    assert not Version.parse("1.0.0-rc.1").is_stable()
END
printf '\n$ wfm prove --require pinned\n\n'
wfm prove --require pinned
git stash --quiet --include-untracked

printf '\nNext, ruff has fixes for semver, and three of them break its tests.\n'
scan="ruff check --isolated --select ALL --output-format json src"
tests="python -m pytest -o addopts= tests"
printf '\n$ wfm implement --scan "%s" --verify "%s" --branch ruff --yes\n\n' "$scan" "$tests"
wfm implement --scan "$scan" --verify "$tests" --branch ruff --yes

printf '\nTests ran each "executed" fix, and an "equivalent" one changes no behaviour.\n'
printf '"Checks" has the cost of the whole job.\n'

printf '\nThe tests once more, without wfm, in a clone of the branch:\n'
git clone --quiet --branch ruff . "$demo/result"
cd "$demo/result"
PYTHONPATH=src $tests -q >"$demo/tests.log" || { cat "$demo/tests.log"; exit 1; }
tail -n 1 "$demo/tests.log"
printf '\nLook around: git -C .demo/semver-3.2.2 log --stat main..ruff\n'

#!/bin/sh
# Lets wfm apply every fix that ruff has for semver 3.2.2, three of which break its tests.
set -eu
cd "$(dirname "$0")/.."
demo=$PWD/.demo

echo "Installing wfm, ruff and pytest, and downloading semver 3.2.2, into .demo/"
"${PYTHON:-python3}" -m venv "$demo/venv"
PATH=$demo/venv/bin:$PATH
export PIP_DISABLE_PIP_VERSION_CHECK=1
PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
  pip install --quiet . ruff pytest packaging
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

scan="ruff check --isolated --select ALL --output-format json src"
tests="python -m pytest -o addopts= tests"
printf '\n$ wfm implement --scan "%s" --verify "%s" --branch ruff --yes\n\n' "$scan" "$tests"
wfm implement --scan "$scan" --verify "$tests" --branch ruff --yes

printf '\nTests ran each "executed" fix, and an "equivalent" one changes no behaviour.\n'
printf '"Checks" has the cost of the whole job, whose target is at most 4 times the suite.\n'

printf '\nThe tests once more, without wfm, in a clone of the branch:\n'
git clone --quiet --branch ruff . "$demo/result"
cd "$demo/result"
PYTHONPATH=src $tests -q >"$demo/tests.log" || { cat "$demo/tests.log"; exit 1; }
tail -n 1 "$demo/tests.log"
printf '\nLook around: git -C .demo/semver-3.2.2 log --stat main..ruff\n'

# Usage: keep_doctest.sh PROGRAM ARGUMENT..., as rustdoc's --test-runtool.
# rustdoc deletes a doctest's program, which llvm-cov needs in order to read its profile.
cp "$1" "$(mktemp "${LLVM_PROFILE_FILE%/*}/doctest.XXXXXX")" 2>/dev/null
# Without a runtool rustdoc sets this itself, and merged doctests then get a process each.
export RUSTDOC_DOCTEST_BIN_PATH="$1"
exec "$@"

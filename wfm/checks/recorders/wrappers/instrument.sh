#!/bin/sh
# Cargo's rustc-workspace-wrapper. Its path is part of each build's hash, and so must not change.
# Build scripts and procedural macros run only when something is rebuilt, so they are left alone.
case " $* " in
*" --crate-name build_script_"* | *" --extern proc_macro "*) exec "$@" ;;
esac
exec "$@" -C instrument-coverage

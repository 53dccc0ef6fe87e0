#!/usr/bin/env bash
# Cargo runs this in place of rustc for Wolfcheck's own crates, so that libFuzzer sees their branches.
[[ " $* " == *" build_script_build "* ]] && exec "$@"
exec "$@" -Cdebug-assertions -Coverflow-checks -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
  -Cllvm-args=-sanitizer-coverage-trace-compares

#!/usr/bin/env bash
# Checks the GitHub Actions recipe with actionlint, from conda-forge
source "$(dirname "$0")/lib.sh"

prefix=$PWD/build/actionlint
if [[ ! -x $prefix/bin/actionlint ]]; then
  command -v micromamba >/dev/null || die "micromamba is not on PATH, and actionlint is installed with it."
  say "Installing actionlint from conda-forge in $prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge actionlint=1.7
fi
# With it, actionlint also checks each step's commands.
need_program shellcheck shellcheck
"$prefix/bin/actionlint" examples/ci/github-actions.yml

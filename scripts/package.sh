#!/usr/bin/env bash
# Builds the archive and the .deb in build/release, and checks an installed copy.
source "$(dirname "$0")/lib.sh"

need dpkg-dev file
configure release
cmake --workflow --preset release
cpack --preset release

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install build/release --prefix "$scratch/prefix" >/dev/null
INTERLOCK_LOCK_DIR=$scratch/locks "$scratch/prefix/bin/interlock" doctor

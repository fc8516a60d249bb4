#!/usr/bin/env bash
# Runs the end-to-end tests on another CMake, from conda-forge: ./dev test-cmake <version> [<pytest argument>...]
source "$(dirname "$0")/lib.sh"

version=${1:-}
[[ $version =~ ^[0-9]+\.[0-9]+$ ]] || die "name a version of CMake, such as: ./dev test-cmake 3.31"
prefix=$PWD/build/cmake-$version

if [[ ! -x $prefix/bin/cmake ]]; then
  command -v micromamba >/dev/null ||
    die "micromamba is not on PATH, and CMake $version is installed with it. Install micromamba, or run" \
      "pytest with INTERLOCK_TEST_CMAKE naming a cmake program of that version."
  say "Installing CMake $version from conda-forge in $prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "cmake=$version"
fi
[[ $("$prefix/bin/cmake" --version) == "cmake version $version."* ]] || die "$prefix does not hold CMake $version"

build dev
need_e2e_tools
INTERLOCK_BUILD_DIR=$PWD/build/dev INTERLOCK_TEST_CMAKE=$prefix/bin/cmake run_pytest -m "not once" "${@:2}"

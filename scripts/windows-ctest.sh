#!/usr/bin/env bash
# Runs whole projects under ctest.exe in Wine, after cross-building CMake once; arguments go to pytest.
source "$(dirname "$0")/lib.sh"
source scripts/support/wine.sh

work=$PWD/build/windows-cmake

build_cmake() {
  say "Building CMake for Windows in $work"
  [[ -f $work/build/build.ninja ]] || fetch_source cmake "$work"
  # A cross build cannot try this compiler's std::filesystem, which garbles non-ASCII paths.
  cmake -S "$work/source" -B "$work/build" "${cross[@]}" -DCMake_HAVE_CXX_FILESYSTEM=OFF -DBUILD_TESTING=OFF \
    -DCMAKE_USE_OPENSSL=OFF >/dev/null
  cmake --build "$work/build" --parallel "$(nproc)"
  cmake --install "$work/build" --strip --prefix "$work/unfinished" >/dev/null
  mv "$work/unfinished" "$work/installed"
  rm -rf "$work/build" "$work/source"
}

need_pytest
build_for_windows
[[ -d $work/installed ]] || build_cmake

say "Testing under ctest.exe in Wine"
start_wine
# The projects are on drive C, and the programs that their tests run are on another.
INTERLOCK_BUILD_DIR=$tree INTERLOCK_WINDOWS_CMAKE=$work/installed/bin/cmake.exe PYTHONPATH=tests/e2e \
  with_fixed_addresses "$PYTHON" -m pytest -q --numprocesses "$(nproc)" \
  --basetemp="$WINEPREFIX/drive_c/tests" --override-ini=testpaths=tests/windows "$@" </dev/null

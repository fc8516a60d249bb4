#!/usr/bin/env bash
# Cross-builds build/windows with MinGW-w64 and runs its tests under Wine; arguments go to ctest.
source "$(dirname "$0")/lib.sh"

tree=$PWD/build/windows
libraries=$tree/libraries
cross=(-G Ninja --log-level=WARNING --toolchain "$PWD/cmake/mingw-w64.toolchain.cmake"
  "-DCMAKE_CXX_COMPILER_LAUNCHER=$(command -v ccache || true)" -DCMAKE_BUILD_TYPE=None)

# expose <package> <target> <header or folder>...: offers a system library's headers, and nothing else of
# /usr/include, to find_package.
expose() {
  local folder=$libraries/lib/cmake/$1 name
  mkdir -p "$folder" "$libraries/include"
  for name in "${@:3}"; do ln -sfn "/usr/include/$name" "$libraries/include/$name"; done
  cat >"$folder/$1Config.cmake" <<END
if(NOT TARGET $2)
  add_library($2 INTERFACE IMPORTED)
  target_include_directories($2 INTERFACE "$libraries/include")
endif()
END
  printf 'set(PACKAGE_VERSION_COMPATIBLE TRUE)\n' >"$folder/$1ConfigVersion.cmake"
}

expose_headers() {
  expose Boost Boost::headers boost xxhash.h
  expose CLI11 CLI11::CLI11 CLI
  expose nlohmann_json nlohmann_json::nlohmann_json nlohmann
  expose fmt fmt::fmt fmt
  printf 'set_property(TARGET fmt::fmt PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY)\n' \
    >>"$libraries/lib/cmake/fmt/fmtConfig.cmake"
  expose Catch2 Catch2::Catch2WithMain catch2
  printf 'set_property(TARGET Catch2::Catch2WithMain PROPERTY INTERFACE_LINK_LIBRARIES "%s")\n' \
    "$libraries/lib/libCatch2Main.a" >>"$libraries/lib/cmake/Catch2/Catch2Config.cmake"
}

# Unpacks the source of the system's RE2, from wherever apt has its binary, and leaves apt's own lists alone.
fetch_re2() {
  local uri suite
  read -r uri suite < <(apt-cache madison libre2-dev | awk '$NF == "Packages" { print $5, $6; exit }') ||
    die "apt does not know libre2-dev; run apt-get update"
  rm -rf "$1"
  mkdir -p "$1/lists/partial"
  printf 'deb-src %s %s %s\n' "$uri" "${suite%/*}" "${suite##*/}" >"$1/sources.list"
  local apt=(apt-get -qq -o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)" -o "Dir::Cache=$1"
    -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$1/lists")
  (cd "$1" && "${apt[@]}" update && "${apt[@]}" source --download-only re2 >/dev/null)
  dpkg-source -q --no-check --extract "$1"/re2_*.dsc "$1/source"
  rm -rf "$1/lists"
  # Debian leaves out the generated tables.
  PATH=${PYTHON%/*}:$PATH make --silent -C "$1/source" REBUILD_TABLES=1 \
    re2/{perl_groups,unicode_casefold,unicode_groups}.cc
}

# Compiles what is not header-only: RE2, and Catch2's main().
compile_libraries() {
  [[ ! -f $libraries/complete ]] || return 0
  say "Building RE2 and Catch2 for Windows"
  local work=$libraries/work
  fetch_re2 "$work"
  printf '#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n' >"$work/catch.cpp"
  cat >"$work/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.25)
project(Libraries CXX)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "$libraries/lib")
add_library(Catch2Main STATIC catch.cpp)
target_include_directories(Catch2Main PRIVATE "$libraries/include")
add_subdirectory(source)
END
  cmake -S "$work" -B "$work/build" "${cross[@]}" -DRE2_BUILD_TESTING=OFF >/dev/null
  cmake --build "$work/build" --parallel "$(nproc)" >/dev/null
  ln -sfn "$work/source/re2" "$libraries/include/re2"
  mkdir -p "$libraries/lib/pkgconfig"
  printf 'Name: re2\nDescription: RE2\nVersion: 0\nCflags: -I%s\nLibs: -L%s -lre2\n' \
    "$libraries/include" "$libraries/lib" >"$libraries/lib/pkgconfig/re2.pc"
  touch "$libraries/complete"
}

# wineserver acts on the processes of WINEPREFIX alone.
start_wine() {
  export WINEPREFIX=$tree/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
  unset DISPLAY WAYLAND_DISPLAY
  mkdir -p "$WINEPREFIX"
  trap 'wineserver --kill || true' EXIT
  wineserver --kill || true # One that a killed run left
  # Started by a test, Wine's services would keep that test's output open.
  wineserver --persistent
  wine wineboot >"$tree/wine.log" 2>&1 || die "Wine did not start; see $tree/wine.log"
}

need_build_tools
need catch2 dpkg-dev g++-mingw-w64-x86-64-posix lld llvm python3-six unicode-data wine wine64
expose_headers
compile_libraries

say "Building build/windows"
export PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig PKG_CONFIG_PATH=
cmake -S . -B "$tree" "${cross[@]}" -DCMAKE_UNITY_BUILD=ON -DCMAKE_CROSSCOMPILING_EMULATOR=wine \
  "-DCMAKE_FIND_ROOT_PATH=$libraries" -DCMAKE_PREFIX_PATH=/ >/dev/null
cmake --build "$tree" --parallel "$(nproc)"

say "Testing under Wine"
start_wine
ctest --test-dir "$tree" --output-on-failure --no-tests=error --timeout 600 "$@" </dev/null

# shellcheck shell=bash
# Cross-building with MinGW-w64, and running the result under Wine.

tree=$PWD/build/windows
libraries=$tree/libraries
cross=(-G Ninja --log-level=WARNING --toolchain "$PWD/cmake/mingw-w64.toolchain.cmake"
  "-DCMAKE_CXX_COMPILER_LAUNCHER=$(command -v ccache || true)" -DCMAKE_BUILD_TYPE=None)

source scripts/support/libraries.sh

need_cross_tools() {
  need_build_tools
  need catch2 g++-mingw-w64-x86-64-posix lld llvm wine wine64
}

gather_catch2() {
  local main=$libraries/lib/catch2-main.o
  expose Catch2 Catch2::Catch2WithMain catch2
  printf 'set_property(TARGET Catch2::Catch2WithMain PROPERTY INTERFACE_LINK_LIBRARIES "%s")\n' "$main" \
    >>"$libraries/lib/cmake/Catch2/Catch2Config.cmake"
  [[ -f $main ]] || x86_64-w64-mingw32-g++-posix -Wa,-mbig-obj -DCATCH_CONFIG_MAIN "-I$libraries/include" \
    -c -x c++ -o "$main" - <<<'#include <catch2/catch.hpp>'
}

build_for_windows() {
  need_cross_tools
  gather_libraries "${cross[@]}"
  gather_catch2
  say "Building build/windows"
  cmake -S . -B "$tree" "${cross[@]}" -DCMAKE_UNITY_BUILD=ON -DCMAKE_CROSSCOMPILING_EMULATOR=wine \
    "-DCMAKE_FIND_ROOT_PATH=$libraries" -DCMAKE_PREFIX_PATH=/ >/dev/null
  cmake --build "$tree" --parallel "$(nproc)"
}

# Debian's Wine has no preloader, so a program fails to start whenever its heap is placed at random where Windows
# has its shared page. Some containers forbid turning that off.
with_fixed_addresses() {
  if setarch --addr-no-randomize true 2>/dev/null; then setarch --addr-no-randomize "$@"; else "$@"; fi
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
  with_fixed_addresses wine wineboot >"$tree/wine.log" 2>&1 || die "Wine did not start; see $tree/wine.log"
}

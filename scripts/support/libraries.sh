# shellcheck shell=bash
# Gathers Debian's libraries in the folder $libraries, for a compiler that cannot use Debian's builds of them.
libraries=${libraries:?}
source scripts/support/debian-source.sh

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
}

fetch_re2() {
  fetch_source libre2-dev "$1"
  # Debian leaves out the generated tables.
  PATH=${PYTHON%/*}:$PATH make --silent -C "$1/source" REBUILD_TABLES=1 \
    re2/{perl_groups,unicode_casefold,unicode_groups}.cc
}

# compile_re2 <cmake option>...: as a static library.
compile_re2() {
  local work=$libraries/re2 description=$libraries/lib/pkgconfig/re2.pc
  [[ ! -f $description ]] || return 0
  say "Building RE2 in $work"
  fetch_re2 "$work"
  cmake -S "$work/source" -B "$work/build" "$@" -DRE2_BUILD_TESTING=OFF \
    "-DCMAKE_ARCHIVE_OUTPUT_DIRECTORY=$libraries/lib" >/dev/null
  cmake --build "$work/build" --parallel "$(nproc)" >/dev/null
  ln -sfn "$work/source/re2" "$libraries/include/re2"
  mkdir -p "${description%/*}"
  printf 'Name: re2\nDescription: RE2\nVersion: 0\nCflags: -I%s\nLibs: -L%s -lre2\n' \
    "$libraries/include" "$libraries/lib" >"$description"
}

# gather_libraries <cmake option>...: afterwards pkg-config sees these libraries and no others.
gather_libraries() {
  need_build_tools
  need python3-six unicode-data
  expose_headers
  compile_re2 "$@"
  export PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig PKG_CONFIG_PATH=
}

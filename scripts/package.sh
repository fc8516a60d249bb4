#!/usr/bin/env bash
# Builds the archive and the .deb in build/packages.
source "$(dirname "$0")/lib.sh"

packages=$PWD/build/packages
licences=$packages/licenses
libraries=$PWD/build/portable/libraries
source scripts/support/libraries.sh

expose_linux_headers() {
  mkdir -p "$libraries/include"
  ln -sfn -t "$libraries/include" /usr/include/{linux,asm-generic} "/usr/include/$(g++ -print-multiarch)/asm"
}

# The programs hold the code of these, and their licences ask for a notice. The launcher has glibc linked in.
gather_licences() {
  local package
  mkdir -p "$licences"
  for package in libc6-dev libcli11-dev libfmt-dev libre2-dev libxxhash-dev nlohmann-json3-dev; do
    cp "/usr/share/doc/$package/copyright" "$licences/${package%-dev}.txt"
  done
  cp /usr/share/common-licenses/LGPL-2.1 "$licences/LGPL-2.1.txt"
}

# pack <preset> <generator> <prefix within the package>
pack() {
  cpack --config "build/$1/CPackConfig.cmake" -B "$packages" -G "$2" \
    -D "CPACK_INSTALLED_DIRECTORIES=$licences;$3/share/doc/interlock/licenses"
}

make_archive() (
  local platform=linux-64
  [[ $(uname -m) == x86_64 ]] || platform=linux-$(uname -m)
  need_conda_packages "$PWD/build/portable/tools" "gxx_impl_$platform=12" "sysroot_$platform=2.28"
  rm -f build/portable/tools/lib/gcc/*/*/specs # It would make the program look for libraries in this checkout
  expose_linux_headers
  gather_libraries -G Ninja --toolchain "$PWD/cmake/portable.toolchain.cmake" -DCMAKE_BUILD_TYPE=Release
  build portable
  pack portable TGZ .
)

make_debian_package() {
  configure release
  cmake --workflow --preset release
  pack release DEB usr
}

need_build_tools
need dpkg-dev file
rm -rf "$packages"
gather_licences
make_archive
make_debian_package

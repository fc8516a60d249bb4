# shellcheck shell=bash

# fetch_source <package> <folder>: unpacks the package's source in <folder>/source, from wherever apt has its
# binary, and leaves apt's own lists alone.
fetch_source() {
  local uri suite
  need dpkg-dev
  read -r uri suite < <(apt-cache madison "$1" | awk '$NF == "Packages" { print $5, $6; exit }') ||
    die "apt does not know $1; run apt-get update"
  rm -rf "$2"
  mkdir -p "$2/lists/partial"
  printf 'deb-src %s %s %s\n' "$uri" "${suite%/*}" "${suite##*/}" >"$2/sources.list"
  local apt=(apt-get -qq -o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)" -o "Dir::Cache=$2"
    -o "Dir::Etc::SourceList=$2/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$2/lists")
  (cd "$2" && "${apt[@]}" update && "${apt[@]}" source --download-only "$1" >/dev/null)
  dpkg-source -q --no-check --extract "$2"/*.dsc "$2/source"
  rm -rf "$2/lists"
}

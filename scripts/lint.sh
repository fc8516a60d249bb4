#!/usr/bin/env bash
# Runs every linter, or one: ./dev lint [format|cmake|shell|python|structure|viewer|warnings|tidy [<folder>...]]
source "$(dirname "$0")/lib.sh"

# files <pattern>...: the project's files that match, committed or not.
files() {
  git ls-files --cached --others --exclude-standard -z -- "$@"
}

lint_format() {
  need clang-format-14
  files '*.cpp' '*.hpp' | xargs -0 clang-format-14 --dry-run --Werror
}

lint_cmake() {
  need cmake-format
  files '*.cmake' '*CMakeLists.txt' | xargs -0 cmake-lint --suppress-decorations
}

lint_shell() {
  need shellcheck
  files dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
}

lint_python() {
  need flake8 mypy
  files '*.py' | xargs -0 "$PYTHON" -m flake8
  files '*.py' ':!tests' | xargs -0 "$PYTHON" -m mypy
}

lint_structure() {
  need python3
  files '*.cpp' '*.hpp' | xargs -0 "$PYTHON" scripts/check_structure.py
}

lint_viewer() {
  need_node_modules
  npm run --silent lint
}

lint_warnings() {
  build lint
}

# Each folder is one unity source, named after it.
lint_tidy() {
  need clang-tidy-14
  configure lint
  local folder sources=()
  for folder in "$@"; do
    [[ -d $folder ]] || die "there is no folder '$folder'"
    sources+=("/${folder%/}/" "/unity_$(basename "$folder")_cxx")
  done
  ((${#sources[@]})) || sources=('^(?!.*unity_viewer_cxx)')
  if ! run-clang-tidy-14 -p build/lint -quiet -j "$(nproc)" "${sources[@]}" >build/lint/tidy.log 2>&1; then
    sed 's/\x1b\[[0-9;]*m//g' build/lint/tidy.log
    return 1
  fi
}

linters=(format cmake shell python structure viewer warnings tidy)
need_program git git
if (($#)); then
  [[ " ${linters[*]} " == *" $1 "* ]] || die "unknown linter '$1'. The linters are: ${linters[*]}"
  "lint_$1" "${@:2}"
  exit
fi

failed=()
for linter in "${linters[@]}"; do
  say "Linting: $linter"
  bash scripts/lint.sh "$linter" || failed+=("$linter")
done
((${#failed[@]} == 0)) || die "these linters have findings: ${failed[*]}"
say "No findings"

#!/usr/bin/env bash
# Runs libFuzzer on each parser, or on some: ./dev fuzz [<inputs each> [<seed> [<parser>...]]]
source "$(dirname "$0")/lib.sh"

inputs=${1:-30000}
seed=${2:-1}
[[ $inputs$seed =~ ^[0-9]+$ ]] || die "the number of inputs and the seed are whole numbers"
parsers=("${@:3}")
((${#parsers[@]})) || mapfile -t parsers < <(ls tests/fuzz/corpus)

need_build_tools
need clang libclang-rt-dev
say "Building build/fuzz"
cmake -S tests/fuzz -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ \
  "-DCMAKE_CXX_COMPILER_LAUNCHER=$(command -v ccache || true)" >/dev/null
cmake --build build/fuzz --parallel "$(nproc)" -- "${parsers[@]/#/fuzz-}"

# What a fuzzer learns is kept in build/fuzz/corpus, and an input that breaks a parser beside it.
fuzz() {
  local log=build/fuzz/$1.log
  mkdir -p "build/fuzz/corpus/$1"
  if "build/fuzz/fuzz-$1" "-runs=$2" "-seed=$3" -max_len=4096 -timeout=60 "-artifact_prefix=build/fuzz/$1-" \
    "build/fuzz/corpus/$1" "tests/fuzz/corpus/$1" 2>"$log"; then
    printf '%-11s %s\n' "$1" "$(tail -n 1 "$log")"
  else
    grep -v '^#[0-9]' "$log" | tail -n 60
    return 1
  fi
}
export -f fuzz
printf '%s\n' "${parsers[@]}" | xargs --max-procs "$(nproc)" -I {} bash -c "fuzz {} $inputs $seed"

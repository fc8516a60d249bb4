#!/usr/bin/env bash
# Builds a preset (dev by default) in build/<preset>: ./dev build [<preset> [<target>...]]
source "$(dirname "$0")/lib.sh"

build "${@:-dev}"

#!/bin/sh
# Stands in for a CUDA program that needs $1 devices. It fails unless it is given exactly that many.
set -eu
echo "running on $CUDA_VISIBLE_DEVICES"
test "$(echo "$CUDA_VISIBLE_DEVICES" | tr , '\n' | grep -c .)" -eq "$1"
sleep "${WORK_SECONDS:-2}"

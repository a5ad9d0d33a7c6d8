#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: compiler.sh SANITIZERS clang|clang++ ARGUMENT...
# Its flags come last, so that they also reach the files and programs that have flags of their own.

# A partial link must not take in the sanitizer's runtime.
[[ " $* " != *" -r "* ]] || exec "${@:2}"
# Without optimisation it builds several times faster, and no access is removed before it is checked.
exec "${@:2}" -fsanitize="$1" -O0 -gline-tables-only -w

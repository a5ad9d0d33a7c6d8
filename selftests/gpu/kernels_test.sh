#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The quickest tests of kernels_full.sh.
QUICK='^every (atomic|wait)|^a team of one|^teams|^a collective launch|^barriers on streams'
ONLY=${ONLY:-$QUICK} exec "$(dirname "$0")/kernels_full.sh"

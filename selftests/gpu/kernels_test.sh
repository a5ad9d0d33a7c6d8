#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The quickest tests of kernels_full.sh.
QUICK='^every (atomic|wait)|^a team of one|^teams|^a collective launch|^barriers on streams'
QUICK+='|start while another|^a registered range|^its (waits|local)|^a grid too large'
ONLY=${ONLY:-$QUICK} exec "$(dirname "$0")/kernels_full.sh"

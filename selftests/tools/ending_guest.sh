#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# How jobs end, through the device: one test of each kind. ending_full.sh runs them all.
kinds='returns 0 while|is killed|global_exit\(7|in init|never calls|start_pes'
kinds+='|after Ctrl-C$|kill -9 of oshrun$|has a name|jobs$'
SHMEMDEV_BACKEND=device PES=2 JOBS=10 ONLY=${ONLY:-$kinds} exec "$(dirname "$0")/ending_test.sh"

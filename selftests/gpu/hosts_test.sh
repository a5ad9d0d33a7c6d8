#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The quickest tests of hosts_full.sh.
QUICK="^(transfers|signals|every collective) on 2\+1|^a kernel's put"
ONLY=${ONLY:-$QUICK} exec "$(dirname "$0")/hosts_full.sh"

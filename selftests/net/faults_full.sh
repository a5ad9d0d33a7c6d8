#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A peer's leaving races with the transfers to it, so one run shows little.
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
# shellcheck source=selftests/net/faults.sh
. "$HOSTS_FOLDER/faults.sh"

check "a peer leaves amid transfers, 200 times" leaves 200
finish

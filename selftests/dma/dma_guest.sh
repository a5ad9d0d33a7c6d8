#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The kselftests that need the test provider, which they load themselves.
status=0
"$BUILD/selftests/dma/channels" || status=$?
"$(dirname "$0")/provider.sh" unload && exit "$status"

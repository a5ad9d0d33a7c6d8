#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The network on conda-forge's newest UCX, in place of the distribution's.
# shellcheck disable=SC2317 # check and cached call the functions
# shellcheck source=selftests/vm/cache.sh
. "$(dirname "$0")/../vm/cache.sh"

fetch() {
	micromamba create -y -q -p "$PWD/env" --relocate-prefix "${PWD%.part}/env" -c conda-forge ucx
}

# The test's hosts reach no package server.
if [[ ! ${ISOLATED:-} ]]; then
	if [[ ! -d $CACHE/ucx-newest ]] && ! command -v micromamba >/dev/null; then
		printf 'ok 1 %s # SKIP micromamba is not installed\n1..1\n' "${0##*/}"
		exit 0
	fi
	cached ucx-newest fetch >/dev/null
fi
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"

# Only UCX's own libraries: the others of that folder would replace the machine's in every program.
mkdir "$TMP/ucx"
ln -s "$CACHE"/ucx-newest/env/lib/{libuc[mpst].so.*,ucx} "$TMP/ucx"
export LD_LIBRARY_PATH=$TMP/ucx
# shellcheck source=selftests/net/faults.sh
. "$HOSTS_FOLDER/faults.sh"

is_loaded() {
	"$CACHE/ucx-newest/env/bin/ucx_info" -v
	ldd "$BUILD/lib/libshmemdev-ucx.so" | grep "libucp.* => $TMP/ucx/"
	passes_by_id 'node1 node2' "$BUILD/selftests/net/traffic" plugins
}

check "the plug-in takes that UCX" is_loaded
check_faults "${RUNS:-50}"
for name in payload regrow mixed-atomics sleeper idle session fences quiet requests deadlines; do
	check "$name through the network" passes_by_id 'node1 node2 node3' \
		"$BUILD/selftests/net/traffic" "$name"
done
finish

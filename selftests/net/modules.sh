#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Gives the oldest guest the network drivers that it otherwise lacks. On 6.12, Soft-RoCE trips an
# assertion of UCX 1.13 when a connection is closed.
#
#   modules.sh guest COMMAND...   runs COMMAND there, with those drivers loaded
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=selftests/vm/packaged.sh
. "$here/../vm/packaged.sh"

fetch_modules() {
	unpack . "linux-image-$1"
	PATH=$PATH:/usr/sbin:/sbin collect_boot_modules "$1" veth bridge dummy crc32_generic \
		ib_uverbs rdma_rxe
	rm -rf boot lib usr
}

case ${1:-} in
guest)
	series=$("$here/../vm/kernel.sh" | sed -n 1p)
	release=$(<"$("$here/../vm/kernel.sh" "$series")/release")
	folder=$(cached "network-$release" fetch_modules "$release")
	exec "$here/../vm/run.sh" --kernel "$series" --timeout 3000 -- \
		"$here/modules.sh" load "$folder" "${@:2}"
	;;
load)
	[[ ${MODULE:-} ]] || die "this is no guest, so no module is loaded"
	for module in "$2"/boot-modules/*.ko; do
		name=${module#*/boot-modules/*-}
		[[ -d /sys/module/${name%.ko} ]] || busybox insmod "$module"
	done
	exec "${@:3}"
	;;
*) die "usage: modules.sh guest COMMAND..." ;;
esac

#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Gives shmemdev the test provider's DMA channels. Only for use inside the guest.
#
#   provider.sh load [CHANNELS] [no-terminate] [devices=N] [dma_channels=N]
#                    [PROVIDER_PARAMETER=VALUE...]
#   provider.sh set normal|delay|reorder|fail|hold|stall   leaving hold lets transfers go
#   provider.sh set refuse|refuse-late|refuse-mute         with a callback at once, later or never
#   provider.sh set fail-quiet                             those without an interrupt fail
#   provider.sh unload [MODULE_PARAMETER=VALUE...]      back to the state after boot
set -euo pipefail

MODE=/sys/module/shmemdev_test_dma/parameters/mode

die() {
	echo "provider.sh: $*" >&2
	exit 1
}

# Transfers and killed processes take a moment to let go of the module.
remove_modules() {
	local end=$((SECONDS + 2 * SLOW))
	[[ ! -e $MODE ]] || echo normal >$MODE
	until [[ ! -d /sys/module/shmemdev ]] || busybox rmmod shmemdev 2>/dev/null; do
		((SECONDS < end)) || die "shmemdev is still in use"
		sleep 0.1
	done
	[[ ! -e $MODE ]] || busybox rmmod shmemdev_test_dma
}

insert_shmemdev() {
	busybox insmod "$MODULE" "$@"
	busybox chgrp shmem /dev/shmem[0-9]*
}

load() {
	local provider=${MODULE%/*}/shmemdev_test_dma.ko channels=1 devices=1 taken options=() word
	for word; do
		case $word in
		[1-8]) channels=$word ;;
		no-terminate) options+=(terminate=0) ;;
		devices=*) devices=${word#*=} ;;
		dma_channels=*) taken=${word#*=} ;;
		*=*) options+=("$word") ;;
		*) die "load does not know $word" ;;
		esac
	done
	[[ -f $provider ]] || die "no $provider; selftests/dma/build.sh makes it"
	remove_modules
	busybox insmod "$provider" "channels=$channels" "${options[@]}"
	insert_shmemdev "devices=$devices" "dma_channels=${taken:-$channels}"
}

[[ ${MODULE-} && -d /dev/exchange ]] || die "this loads modules, so it runs only in the guest"
case ${1-} in
load) load "${@:2}" ;;
set) echo "${2-}" >$MODE ;;
unload)
	remove_modules
	insert_shmemdev "${MODULE_OPTIONS-}" "${@:2}"
	;;
*) die "expected load, set or unload" ;;
esac

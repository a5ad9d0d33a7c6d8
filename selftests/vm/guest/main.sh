#!/bin/bash
# SPDX-License-Identifier: MIT
# The guest's first process: prepares the machine, runs its arguments, and looks for damage.
set -eu

EXCHANGE=/dev/exchange
export PATH=$SRC/selftests/vm/guest/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
export HOME=/tmp

fault() {
	echo "$*" >>"$EXCHANGE/faults"
}

add_users() {
	printf '%s:x:%d:%d::/tmp:/bin/bash\n' root 0 0 alice 1001 1001 bob 1002 1002 \
		nobody 65534 65534 >/etc/passwd
	printf '%s:x:%d:%s\n' root 0 '' shmem 990 alice,bob alice 1001 '' bob 1002 '' \
		nogroup 65534 '' >/etc/group
}

# The tree may lie under a private folder, such as a home.
open_paths() {
	local path folders=()
	for path; do
		while [[ $path ]]; do
			folders+=("$path")
			path=${path%/*}
		done
	done
	chmod a+rx "${folders[@]}"
}

# Stands in for udev, from the rule that is shipped.
apply_udev_rule() {
	[[ $(<"$SRC/kmod/60-shmemdev.rules") =~ GROUP=\"([a-z]+)\",\ MODE=\"([0-7]+)\" ]]
	chgrp "${BASH_REMATCH[1]}" /dev/shmem0
	chmod "${BASH_REMATCH[2]}" /dev/shmem0
}

# Sets $pinned. Reading stat_refresh folds in what each CPU has not reported yet.
count_pins() {
	local name value
	read -r </proc/sys/vm/stat_refresh || true
	pinned=0
	while read -r name value; do
		case $name in
		nr_foll_pin_acquired) pinned=$((pinned + value)) ;;
		nr_foll_pin_released) pinned=$((pinned - value)) ;;
		esac
	done <<<"$(</proc/vmstat)"
}

# To a serial port and not a 9p file, writing to which pins a page and upsets exact counts.
copy_out() {
	busybox stty raw -echo clocal <&1
	[[ $STREAMS != ttyS* ]] || busybox stty 115200 <&1
	exec cat "$1"
}

# Through pipes, so that the command sees no terminal and any user can reopen /dev/stdout.
run_command() {
	local copiers=() stream process
	for stream in "stdout:${STREAMS% *}" "stderr:${STREAMS#* }"; do
		mkfifo -m 666 "/dev/pipe-${stream%:*}"
		copy_out "/dev/pipe-${stream%:*}" >"/dev/${stream#*:}" &
		copiers+=($!)
	done
	status=0
	(cd "$SRC" && exec setsid "$@") </dev/null >/dev/pipe-stdout 2>/dev/pipe-stderr ||
		status=$?

	# What the command left running would hold the pipes and the module.
	for process in /proc/[0-9]*; do
		process=${process#/proc/}
		[[ " $$ ${copiers[*]} " == *" $process "* || ! -e /proc/$process/exe ]] ||
			kill -KILL "$process" 2>/dev/null || true
	done
	wait
}

# patiently COMMAND...: killed processes take a moment to let go.
patiently() {
	local end=$((SECONDS + 5))
	until "$@"; do
		((SECONDS < end)) || return 1
		sleep 0.1
	done
}

no_pins() {
	count_pins
	((pinned == 0))
}

# kmemleak spares what is younger than 5 s, or has changed since the scan before.
find_leaked_memory() {
	local control=/sys/kernel/debug/kmemleak end=$((SECONDS + 6))
	echo scan >"$control" || return
	while ((SECONDS < end)); do
		sleep 0.2
	done
	echo scan >"$control" && cat "$control"
}

# What only the debugging kernel knows, and does not print unasked.
ask_detectors() {
	local found
	grep -Eq '^ debug_locks: +1' /proc/lockdep_stats || fault "lockdep has turned itself off"
	# Once off, it keeps entries whose devices are gone, and the dump would follow them.
	if [[ $(</sys/kernel/debug/dma-api/disabled) == N ]]; then
		found=$(head -n 5 /sys/kernel/debug/dma-api/dump)
		[[ -z $found ]] || fault "DMA mappings were left:"$'\n'"$found"
	else
		fault "the DMA API's checks have turned themselves off"
	fi
	found=$(find_leaked_memory) || fault "kmemleak has turned itself off"
	[[ -z $found ]] || fault "kmemleak found leaks:"$'\n'"$(head -n 60 <<<"$found")"
}

look_for_damage() {
	local bad_page=32 oops=128 warning=512
	patiently no_pins || fault "$pinned pages are still pinned"
	patiently busybox rmmod shmemdev 2>/dev/null || fault "rmmod shmemdev failed"
	[[ $(uname -r) != *-debug ]] || ask_detectors
	(($(</proc/sys/kernel/tainted) & (bad_page | oops | warning))) || return 0
	fault "the kernel is tainted by an oops or a warning"
}

# The default since Linux 5.16
ulimit -l 8192
add_users
open_paths "$SRC" "$BUILD"
echo +cpu +cpuset +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
[[ ! -d /proc/sys/net/ipv4 ]] || busybox ip link set lo up
# The scans at the end find all that the periodic ones would.
[[ $(uname -r) != *-debug ]] || echo scan=off >/sys/kernel/debug/kmemleak
busybox insmod "$MODULE" "$MODULE_OPTIONS"
apply_udev_rule
run_command "$@"
look_for_damage
echo "$status" >"$EXCHANGE/status"
exec busybox reboot -f

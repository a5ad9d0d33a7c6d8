#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Stands in for ssh, to a host of hosts.sh. Usage: agent.sh HOST COMMAND...
#
#   HOST_CPUS   a CPU for each host, separated by blanks
read -ra cpus <<<"${HOST_CPUS:-}"
cpu=${cpus[${1#node} - 1]:-}
# UCX finds its devices in /sys. Like ssh, this process stays outside and reports a status.
nsenter "--net=/run/netns/$1" unshare --uts --mount --ipc ${cpu:+taskset -c "$cpu"} \
	sh -c "hostname $1 && mount -t sysfs none /sys && ${*:2}"
exit

# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: a cluster of network namespaces. The script that uses it first moves into namespaces of
# its own, so nothing here reaches the machine's interfaces, and all goes when the script ends.
#
# Each host has two links: "control" for the launcher, and "data" for UCX.

HOSTS_FOLDER=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$PATH:/usr/sbin:/sbin
OPENMPI=${OPENMPI:-/usr/bin}
ISOLATE=(unshare --net --mount --uts --pid --fork --kill-child --mount-proc)
((EUID == 0)) || ISOLATE+=(--user --map-root-user)

can_isolate() {
	[[ ${ISOLATED:-} ]] ||
		"${ISOLATE[@]}" sh -c 'ip link add type bridge && ip link add type veth' 2>/dev/null
}

# isolate COMMAND...: runs COMMAND, the script itself, in place of this one.
isolate() {
	[[ ${ISOLATED:-} ]] || ISOLATED=1 exec "${ISOLATE[@]}" "$@"
	ip link set lo up
	hostname front
	mount -t sysfs none /sys
	export UCX_NET_DEVICES=lo
	# Or hosts that can all open one /dev/shmem0 would be one host.
	export SHMEMDEV_CONTAINERS=0
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}

# plug NUMBER LINK NETWORK
plug() {
	ip link add "$2$1" type veth peer name "$2" netns "node$1"
	ip link set "$2$1" master "$2" up
	ip -n "node$1" address add "$3.$1/24" dev "$2"
	ip -n "node$1" link set "$2" up
}

# make_hosts COUNT: node1 and so on. The addresses are those set aside for benchmarks.
make_hosts() {
	local number link
	mount -t tmpfs none /run
	printf '127.0.0.1 localhost\n198.18.0.254 front\n' >/run/hosts
	for link in control data; do
		ip link add "$link" type bridge
		ip link set "$link" up
	done
	ip address add 198.18.0.254/24 dev control
	for ((number = 1; number <= $1; number++)); do
		ip netns add "node$number"
		ip -n "node$number" link set lo up
		plug "$number" control 198.18.0
		plug "$number" data 198.18.1
		echo "198.18.0.$number node$number" >>/run/hosts
	done
	mount --bind /run/hosts /etc/hosts
	export UCX_NET_DEVICES=data
	export OMPI_MCA_plm_rsh_agent=$HOSTS_FOLDER/agent.sh OMPI_MCA_plm_rsh_no_tree_spawn=1
	export OMPI_MCA_oob_tcp_if_include=control OMPI_MCA_btl_tcp_if_include=data
	# Each daemon would bind its first PE to the same core, and map its topology at one address.
	export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_rtc=^hwloc
	# Or it would take a second for each signal with which it ends a job.
	export OMPI_MCA_odls_base_sigkill_timeout=0
}

# sent_by HOST, received_by HOST: bytes on its data link so far
sent_by() {
	awk -v link="data${1#node}:" '$1 == link { print $2 }' /proc/net/dev
}

received_by() {
	awk -v link="data${1#node}:" '$1 == link { print $10 }' /proc/net/dev
}

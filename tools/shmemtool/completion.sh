# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# bash completion for shmemtool(8)

# Prints the names of an option's parameters.
_shmemtool_parameters() {
	case $1 in
	-G | --set-ring) echo entries ;;
	-L | --set-channels) echo dma ;;
	-K | --features) echo dma huge-pages pinning ;;
	-W | --set-watchdog) echo dma-timeout join-timeout wait-timeout ;;
	-d | --dump | --jobs | --topo | --regions) echo job pid ;;
	--top) echo job pid interval count ;;
	--monitor) echo count ;;
	esac
}

# _shmemtool_values OPTION PARAMETER
_shmemtool_values() {
	case $1:$2 in
	-K:* | --features:*) echo on off ;;
	*:entries) echo 256 512 1024 2048 4096 8192 16384 ;;
	*-timeout) echo off 1s 10s 1min ;;
	# Only the number, as bash splits words at a colon.
	*:job) "${COMP_WORDS[0]}" --jobs 2>/dev/null | sed -n 's/^Job [a-z0-9]*:\([0-9]*\) .*/\1/p' ;;
	esac
}

_shmemtool() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local word option='' past_device='' names choices
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
		-j | --json) ;;
		-*) option=$word ;;
		*) past_device=yes ;;
		esac
	done
	names=$(_shmemtool_parameters "$option")
	if [[ $current == -* ]]; then
		choices=--json
		[[ $option ]] || choices+=" --driver --statistics --show-ring --set-ring
			--show-channels --set-channels --show-features --features --show-watchdog
			--set-watchdog --test --dump --jobs --topo --regions --monitor --top --doctor
			--help --version"
	elif [[ " $names " == *" $previous "* ]]; then
		choices=$(_shmemtool_values "$option" "$previous")
	else
		choices=$names
		for word in /sys/class/misc/shmem[0-9]*; do
			[[ $past_device || ! -e $word ]] || choices+=" ${word##*/}"
		done
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -F _shmemtool shmemtool

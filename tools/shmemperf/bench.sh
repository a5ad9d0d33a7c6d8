#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints shmemperf's figures for shmemdev beside Open MPI's and the hardware's limit. Ours are on
# memfd, and where the device opens it has a column too.
# Usage: bench.sh BUILD-FOLDER
#
#   BENCH_RUNS      rounds to take the median of (default: 7)
#   BENCH_FIGURES   starts of figures' names, separated by blanks (default: all)
#   BENCH_OPENMPI   the folder of Open MPI's oshcc and oshrun (default: /usr/bin)
#   BENCH_PEERS     further ones, separated by blanks: NAME=COMPILER,LAUNCHER
#   BENCH_CFLAGS    for all builds (default: -O3 -march=native)
#   BENCH_TUNING    a tuning file, here and in the other scripts (default: none, not even yours)
set -u
export LC_ALL=C
unset SHMEMDEV_BATCH
export SHMEMDEV_TUNING=${BENCH_TUNING:-off}

here=$(dirname "${BASH_SOURCE[0]}")
build=${1:?Usage: bench.sh BUILD-FOLDER}
runs=${BENCH_RUNS:-7}
openmpi=${BENCH_OPENMPI:-/usr/bin}
read -ra filters <<<"${BENCH_FIGURES:-}"
read -ra cflags <<<"${BENCH_CFLAGS:--O3 -march=native}"
contenders=(shmemdev openmpi limit)
INLINED=(p_quiet g_8 put_8 get_8 fetch_add compare_swap gups)
BATCHED=(gups histogram index_gather breadth_first bucket_sort stencil)
declare -A title=([shmemdev]=shmemdev [device]='The device' [openmpi]='Open MPI' [limit]='The limit')
declare -A left_out=() compiler=() launcher=()

die() {
	echo "bench: $*" >&2
	exit 1
}

[[ $runs =~ ^[1-9][0-9]*$ ]] || die "BENCH_RUNS: '$runs' is not a positive number"
for peer in ${BENCH_PEERS:-}; do
	[[ $peer =~ ^([A-Za-z0-9_]+)=([^,]+),(.+)$ && ! ${title[${BASH_REMATCH[1]}]:-} ]] ||
		die "BENCH_PEERS: '$peer' is not NAME=COMPILER,LAUNCHER with a new name"
	peer=${BASH_REMATCH[1]}
	contenders+=("$peer")
	title[$peer]=$peer compiler[$peer]=${BASH_REMATCH[2]} launcher[$peer]=${BASH_REMATCH[3]}
done
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT

# give_up CONTENDER REASON: our own failure is an error; a peer's only costs its column.
give_up() {
	if [[ $1 == shmemdev || $1 == device ]]; then
		cat "$work/log" >&2
		die "${title[$1]} $2"
	fi
	left_out[$1]="it $2: $(grep -m 1 '[[:alpha:]]' "$work/log")"
}

compile() {
	case $1 in
	shmemdev) "$build/bin/oshcc" "${@:2}" ;;
	openmpi) "$openmpi/oshcc" "${@:2}" ;;
	*) "${compiler[$1]}" "${@:2}" ;;
	esac
}

build_programs() {
	local who program
	if ! "$openmpi/oshcc" --showme:version 2>&1 | grep -q 'Open SHMEM'; then
		left_out[openmpi]="$openmpi/oshcc is not Open MPI's (install openmpi-bin, libopenmpi-dev)"
	fi
	for who in shmemdev openmpi "${!compiler[@]}"; do
		for program in shmemperf empty; do
			[[ ${left_out[$who]:-} ]] ||
				compile "$who" "${cflags[@]}" -o "$work/$who-$program" \
					"$here/$program.c" >"$work/log" 2>&1 || give_up "$who" 'does not build'
		done
	done
	compile shmemdev "${cflags[@]}" -DSHMEMX_INLINE -o "$work/shmemdev-inlined" \
		"$here/shmemperf.c" >"$work/log" 2>&1 || give_up shmemdev 'does not build'
	cc "${cflags[@]}" -D_GNU_SOURCE -DLIMIT -DHUGE -o "$work/limit-shmemperf" \
		"$here/shmemperf.c" >"$work/log" 2>&1 || give_up limit 'does not build'
}

# Sets $command to what runs a program: prepare CONTENDER PES PROGRAM
prepare() {
	local crowd=()
	case $1 in
	shmemdev) command=("$build/bin/oshrun" -n "$2" --backend memfd) ;;
	device) command=("$build/bin/oshrun" -n "$2" --backend device) ;;
	limit) command=(env "NPES=$2") ;;
	openmpi)
		(($2 <= 2)) || crowd=(--bind-to none --mca mpi_yield_when_idle 1)
		# Without the two --mca settings it crashes at exit.
		command=("$openmpi/oshrun" -n "$2" --allow-run-as-root --oversubscribe "${crowd[@]}"
			--mca memory ^patcher --mca pml ob1 -x 'UCX_TLS=sm,self')
		;;
	*) command=("${launcher[$1]}" -n "$2") ;;
	esac
	[[ $1 != device ]] || set -- shmemdev "${@:2}"
	command+=("$work/$1-$3")
}

# measure CONTENDER PES PROGRAM [ARGUMENT]...: into $work/out
measure() {
	prepare "${@:1:3}"
	: >"$work/probe"
	# One round is too few samples to sort by distance.
	[[ ${cpus%,*} == "${cpus#*,}" ]] || ((runs == 1)) || local -x BENCH_PROBE=$work/probe
	timeout --foreground -k 5 300 taskset -c "$cpus" "${command[@]}" "${@:4}" \
		>"$work/out" 2>"$work/log" </dev/null && return
	local status=$?
	grep -q 'no figure has such a name' "$work/log" || give_up "$1" "failed with status $status"
	return 1
}

# figures CONTENDER PES [FILTER]...
figures() {
	! measure "$1" "$2" shmemperf "${@:3}" || sed "s/^/$1 /" "$work/out" >>"$work/samples"
}

applications() {
	[[ $1 == limit ]] || figures "$1" 2 --apps "${filters[@]}"
}

# keep_as CONTENDER PREFIX FIGURE...: takes those of $work/out as rows of their own.
keep_as() {
	local figure
	for figure in "${@:3}"; do
		! wanted "$figure" || sed -n "s/^$figure /$1 $2&/p" "$work/out" >>"$work/samples"
	done
}

# copy_peers PREFIX FIGURE...: the peers' side of such a row is the figure without the prefix.
copy_peers() {
	grep -E "^\w+ ($(IFS='|' && echo "${*:2}")) " "$work/samples" |
		sed "/^shmemdev /d; /^device /d; s/ / $1/" >"$work/copies"
	cat "$work/copies" >>"$work/samples"
}

inlined() {
	[[ $1 == shmemdev || $1 == device ]] && measure "$1" 2 inlined "${INLINED[@]}" || return
	keep_as "$1" inline_ "${INLINED[@]}"
}

batched() {
	local -x SHMEMDEV_BATCH=1
	[[ $1 == shmemdev || $1 == device ]] || return
	! wanted gups || ! measure "$1" 2 shmemperf gups || keep_as "$1" batch_ gups
	! measure "$1" 2 shmemperf --apps "${filters[@]}" || keep_as "$1" batch_ "${BATCHED[@]}"
}

sweep() {
	! measure "$1" 2 shmemperf --sweep --json || cp "$work/out" "$build/bench/sweep/$1.json"
}

plot() {
	rm -rf "$build/bench/sweep" && mkdir -p "$build/bench/sweep" && each sweep
	if "$here/plot.sh" "$build"/bench/sweep/*.json >"$build/bench/sweep.svg"; then
		echo "The sweep of sizes is plotted in $build/bench/sweep.svg."
	else
		echo "The sweep of sizes is in $build/bench/sweep; plotting it needs gnuplot and jq."
	fi
}

# launch CONTENDER PES: with no wrapper around it, which would cost as much as our whole job.
launch() {
	local began took
	prepare "$1" "$2" empty
	began=${EPOCHREALTIME/./}
	"${command[@]}" >"$work/log" 2>&1 </dev/null || give_up "$1" "failed with status $?"
	took=$((${EPOCHREALTIME/./} - began))
	echo "$1 launch_$2pe ${took}e-3 ms" >>"$work/samples"
}

wanted() {
	local filter
	for filter in "${filters[@]:-}"; do
		[[ $1 != "$filter"* ]] || return 0
	done
	return 1
}

# Contenders take turns, since the latency between two cores can drift from minute to minute.
each() {
	local who
	for who in "${contenders[@]}"; do
		[[ ${left_out[$who]:-} || $1$who == launchlimit ]] || "$1" "$who" "${@:2}"
	done
}

build_programs
prepare device 2 empty
! "${command[@]}" &>/dev/null || contenders=(shmemdev device "${contenders[@]:1}")
# One CPU of each of the first two cores, which are also those that Open MPI binds two PEs to.
cpus=$("$build/bin/oshrun" -n 2 --report-bindings true 2>&1 |
	sed 's/.*CPU \([0-9]*\).*/\1/' | paste -sd,)

: >"$work/samples"
for ((run = 1; run <= runs; run++)); do
	echo "bench: round $run of $runs" >&2
	each figures 2 "${filters[@]}"
	each applications
	each batched
	each inlined
	! wanted barrier_8pe || each figures 8
	! wanted launch_2pe || each launch 2
	! wanted launch_16pe || each launch 16
done
copy_peers inline_ "${INLINED[@]}"
copy_peers batch_ "${BATCHED[@]}"
for who in "${!left_out[@]}"; do
	sed -i "/^$who /d" "$work/samples"
done
[[ -s $work/samples ]] || die "BENCH_FIGURES: no figure starts with '${filters[*]}'"

echo "shmemdev on the memfd backend; medians of $runs interleaved runs"
echo "CPUs $cpus of $(sed -n 's/^model name\s*: //p;T;q' /proc/cpuinfo), Linux $(uname -r)"
[[ ${left_out[openmpi]:-} ]] || "$openmpi/oshrun" --version | head -n 1 | sed 's/.* /Open MPI /'
echo
"$here/tables.sh" "$work/samples" 20
echo "times as fast: the best peer's time over ours. times limit: our time over the limit's."
for who in "${!left_out[@]}"; do
	echo "${title[$who]} is left out: ${left_out[$who]}"
done
((${#filters[@]})) || plot

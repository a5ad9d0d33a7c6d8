#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Fuzzes our parsers with libFuzzer, under ASan and UBSan. EFFORT multiplies the runs.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/fuzz/seeds.sh
. "$(dirname "$0")/seeds.sh"

FUZZ=$BUILD/fuzz
SEED=${SEED:-$((RANDOM << 15 | RANDOM | 1))}
echo "# SEED=$SEED"

builds() {
	MAKEFLAGS='' LIMIT=600 succeeds make -C "$SRC" -j"$(nproc)" B="$FUZZ" \
		CC="$SRC/selftests/sanitize/compiler.sh address,undefined,fuzzer-no-link clang" \
		CFLAGS=-fno-sanitize-recover=all fuzz-targets
}

# survives TARGET RUNS
survives() {
	local runs=$(($2 * ${EFFORT:-1}))
	unpack_seeds "$1"
	# Leaks are looked for once, at the end.
	LIMIT=$((300 * ${EFFORT:-1})) run "$FUZZ/selftests/fuzz/$1" -seed="$SEED" -runs="$runs" \
		-max_len=512 -len_control=0 -timeout=60 -reload=0 -detect_leaks=0 \
		-artifact_prefix="$FUZZ/$1-" "$TMP/$1"
	if ((status != 0)); then
		grep -E '^ +#[0-9] .*/(libshmemdev|tools|selftests)/|SUMMARY|runtime error|Test unit written' "$TMP/err"
		echo "To repeat it, give that file to $FUZZ/selftests/fuzz/$1"
		exit 1
	fi
	expect_err "^Done $runs runs"
}

check "the fuzz targets build" builds
check "fuzz: sizes, times, counts and printable text" survives values 100000
check "fuzz: the variables" survives variables 30000
check "fuzz: tuning files" survives tuning 30000
check "fuzz: /proc and cgroup files" survives machine 50000
check "fuzz: oshrun's options" survives oshrun_options 20000
check "fuzz: oshrun's host lists and files" survives oshrun_hosts 20000
check "fuzz: oshrun's merging of lines" survives oshrun_lines 20000
check "fuzz: oshrun's profile and trace" survives oshrun_profile 2000
check "fuzz: status records" survives status 5000
check "fuzz: shmemtool's arguments" survives shmemtool_arguments 30000
check "fuzz: shmemtool's netlink messages" survives shmemtool_netlink 30000
check "fuzz: starting from a unique id" survives unique_id 30000
check "fuzz: network messages" survives network 50000
finish

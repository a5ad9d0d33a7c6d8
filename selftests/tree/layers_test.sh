#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Includes point down the table of layers in docs/architecture.md.
# shellcheck disable=SC2016,SC2317 # backquotes are Markdown's; check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
cd "$SRC" || exit 1

mapfile -t LAYERS < <(sed -En 's/^\| `(libshmemdev\/[a-z0-9]+|uapi)` \|.*/\1/p' docs/architecture.md)

# includes FOLDER: each header of this tree that a file there includes, with that file.
includes() {
	local file name root header
	while read -r file name; do
		for root in "${file%/*}" libshmemdev libshmemdev/include uapi; do
			header=$root/$name
			[[ -f $header ]] || continue
			[[ $name != *..* ]] || header=$(realpath --relative-to=. "$header")
			echo "$header in $file"
			break
		done
	done < <(grep -rE '^\s*#\s*include' "$1" | sed -En 's/:.*include\s*[<"]([^>"]+).*/ \1/p')
}

# may_include FOLDER PATH...: its own headers, and those that start with a PATH.
may_include() {
	includes "$1" >"$TMP/found"
	[[ -s $TMP/found ]] || fail "no include was found in $1"
	! grep -Ev "^($(IFS='|' && echo "$*"))[/ ]" "$TMP/found" || fail "$1 may not include those"
}

all_are_listed() {
	local folder
	for folder in libshmemdev/*/; do
		[[ $folder == */cmake/ || " ${LAYERS[*]} " == *" ${folder%/} "* ]] ||
			fail "docs/architecture.md gives $folder no layer"
	done
}

only_plugins_know_their_libraries() {
	expect_equal "$(grep -rlE '#include <(uc[pst]/|pmix)' libshmemdev tools | sort | xargs)" \
		'libshmemdev/plugin/modules/pmix.c libshmemdev/plugin/modules/ucx.h libshmemdev/plugin/modules/ucx_worker.c'
}

# The constructor is in api/, and the monitor calls there.
only_api_ends_the_process() {
	local file enders='exit|_exit|_Exit|quick_exit|abort|__assert_fail|v?errx?|error|kill|pthread_exit'
	for file in libshmemdev/*/*.c libshmemdev/plugin/modules/*.c; do
		[[ $file == */modules/* && ! -e $BUILD/obj/${file%.c}.o ]] ||
			nm -u "$BUILD/obj/${file%.c}.o" | sed -En "s#^ *U ($enders)\$#$file#p"
	done | sort -u >"$TMP/enders"
	expect_equal "$(xargs <"$TMP/enders")" \
		'libshmemdev/api/exit.c libshmemdev/api/mpi.c libshmemdev/api/process.c'
	expect_equal "$(grep -rlE -- '(->|\.)terminate\(' libshmemdev)" libshmemdev/job/monitor.c
}

check "only api/ and the monitor can end the process" only_api_ends_the_process
check "every folder of the library has a layer" all_are_listed
for i in "${!LAYERS[@]}"; do
	check "${LAYERS[i]} includes nothing above it" may_include "${LAYERS[@]:i}"
done
check "the module shares only uapi" may_include kmod uapi
check "oshrun takes only the job file and the base" may_include tools/oshrun libshmemdev/{status,base} uapi
check "and so does shmemtool" may_include tools/shmemtool libshmemdev/{status,base,include} uapi
check "shmemperf is an ordinary program" may_include tools/shmemperf libshmemdev/include uapi
check "the examples are ordinary programs" may_include examples libshmemdev/include uapi
check "and so is the PyTorch backend" may_include python/src libshmemdev/include
check "only the plug-ins know UCX and PMIx" only_plugins_know_their_libraries
finish

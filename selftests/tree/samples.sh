# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016 # backquotes are Markdown's
# Sourced after tap.sh: the commands and code in the README and the guide, for the tests that run them.
#
# A sample is a line of an sh block; a `command` or a `VARIABLE=value` in the text; or any other
# block, which goes by its language and first line. Each must match a row below, and a suite must ask
# for that row's group. samples_test.sh checks both.

SAMPLE_PAGES=("$SRC/README.md" "$SRC/docs/guide.md")
SAMPLE_GROUPS=(
	'recursive|make check' # the tests are run by it
	'demo|make demo'
	'in_tree|make @(help|examples)'
	'install|make install PREFIX=...'
	'deb|make deb'
	'vm_demo|make vm-demo'
	'pip|pip install .'
	'python|python: dist.init_process_group*'
	'as_root|sudo @(make dkms-install|usermod *|modprobe *)'
	'slow|oshrun -n 2 shmemperf'
	'hosts|oshrun --host *'
	'path|export PATH=*'
	'man|man shmem*'
	'hello|build/bin/osh*hello*'
	'ring_source|c: #include <shmem.h>'
	'ring_session|console: $ oshcc *ring*'
	'halo|c: static uint64_t arrived;'
	'errors|text: shmemdev: PE 1: shmem_long_p*'
	'jobs|?(SHMEM*=* )oshrun *./@(ring|worker)'
	'options|oshrun --+([a-z-])'
	'settings|SHMEM+([A-Z_])=+([^ ])'
)

all_samples() {
	awk '/^```/ { inside = !inside; language = substr($0, 4); first = 1; next }
	inside && language == "sh" { sub(/ +# .*/, ""); if (NF) print; next }
	inside { if (first) print (language ? language : "text") ": " $0; first = 0; next }
	{
		for (i = 2; i <= split($0, part, "`"); i += 2)
			if (part[i] ~ /^[^-].*[ =]/)
				print part[i]
	}' "${SAMPLE_PAGES[@]}"
}

group_of() {
	local row
	for row in "${SAMPLE_GROUPS[@]}"; do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $1 != ${row#*|} ]] || { echo "${row%%|*}" && return; }
	done
}

# samples_of GROUP: each once, in the order of the pages
samples_of() {
	local sample
	all_samples | awk '!seen[$0]++' | while IFS= read -r sample; do
		[[ $(group_of "$sample") != "$1" ]] || echo "$sample"
	done | grep . || fail "no sample is in the group $1" >&2
}

# block_of GROUP: the whole text of that group's one block
block_of() {
	local name
	name=$(samples_of "$1")
	NAME=$name awk '/^```/ { inside = !inside; language = substr($0, 4); first = 1; next }
	inside && first { wanted = (language ? language : "text") ": " $0 == ENVIRON["NAME"]; found += wanted }
	inside && wanted { print }
	{ first = 0 }
	END { exit found != 1 }' "${SAMPLE_PAGES[@]}" || fail "not just one block is: $name" >&2
}

# follow GROUP PATTERN [SED_SCRIPT]: runs its commands as the script edits them. Each must succeed,
# and print something that matches the pattern, unless that is empty.
follow() {
	local commands command
	commands=$(samples_of "$1")
	while IFS= read -r command; do
		echo "\$ $command"
		succeeds bash -c "$command" </dev/null
		[[ ! $2 ]] || expect_out "$2"
	done < <(sed -E "${3:-}" <<<"$commands")
}

# In the current folder: the guide's program, and the README's
build_samples() {
	block_of ring_source >ring.c
	succeeds "$BUILD/bin/oshcc" ring.c -o ring
	succeeds "$BUILD/bin/oshcc" "$SRC/examples/hello.c" -o hello
}

# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after uses.sh: the manual pages and documents of the installation in $PREFIX.
# shellcheck source=selftests/tree/markdown.sh
. "$SRC/selftests/tree/markdown.sh"

MAN=$PREFIX/share/man

exported() {
	nm -D --defined-only "$PREFIX/lib/libshmemdev.so.1" |
		awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | grep -Evx "$STAND_INS"
}

# have_pages: of the names on stdin
have_pages() {
	local name count=0
	while read -r name; do
		count=$((count + 1))
		[[ -f $MAN/man3/$name.3shmemdev ]] || echo "$name"
	done >"$TMP/missing"
	none "those have no manual page; see 'Add a routine' in CONTRIBUTING.md" <"$TMP/missing"
	((count > 50))
}

# A Fortran program does not spell the last underscore.
routines_have_pages() {
	exported | sed 's/_$//' | have_pages
	cc -std=c11 -E -dM -I "$PREFIX/include" -include shmemx.h -xc /dev/null |
		grep -oP '^#define \Kshmem\w+' | have_pages
}

# The routines that no header declares, and those that are not for programs, have no synopsis.
synopses_are_true() {
	exported | grep -Evx '.*_|my_pe|num_pes|globalexit' >"$TMP/names"
	find "$MAN/man3" -lname 'shmemx_internal.*' -printf '%f\n' | cut -d . -f 1 |
		grep -vxFf - "$TMP/names" | python3 "$SRC/selftests/install/synopses.py" "$MAN/man3" >"$TMP/all.c"
	(($(wc -l <"$TMP/all.c") > 7000))
	succeeds cc -std=c11 -fsyntax-only -Werror -Wfatal-errors -DSHMEMDEV_NO_GENERICS \
		-I "$PREFIX/include" "$TMP/all.c"
}

# No library exports these, so the compiler lists them, with the tests' stand-ins for CUDA's headers.
cuda_routines_have_true_pages() {
	local cxx=(c++ -std=gnu++17 -D__CUDACC__ -I "$PREFIX/include" -I "$SRC/selftests/gpu/emulation"
		-include nvshmem/nvshmem.h -include shmemx_cuda.cuh -xc++)
	"${cxx[@]}" -E /dev/null | grep -oP '\b(nvshmemx?|shmemx_cuda)_\w+(?= *\()' | sort -u |
		python3 "$SRC/selftests/install/synopses.py" "$MAN/man3" >"$TMP/all.cpp"
	(($(wc -l <"$TMP/all.cpp") > 2500))
	succeeds "${cxx[@]}" -fsyntax-only -Wfatal-errors "$TMP/all.cpp"
}

comments_are_complete() {
	cd "$SRC" || exit
	succeeds python3 -B tools/manual/pages.py "$TMP/pages" "$VERSION" cc
	none "the headers' comments lack those" <"$TMP/err"
}

pages_format_cleanly() {
	succeeds find "$MAN"/man[37] -type f -exec groff -man -ww -rcR=1 -Tutf8 -z {} +
	none "groff warns" <"$TMP/err"
}

citations_are_installed() {
	local cited
	find "$MAN" -type f -exec sed -E 's/\\f[BIP]//g; s/^\.BR (\S+) \(/\1(/' {} + >"$TMP/text"
	grep -oE '\S*\.md\b' "$TMP/text" | sort -u >"$TMP/cited"
	grep -qx docs/guide.md "$TMP/cited"
	while read -r cited; do
		[[ -f $PREFIX/share/doc/shmemdev/$cited ]] || fail "a page cites $cited"
	done <"$TMP/cited"
	while read -r cited; do
		compgen -G "$MAN/man?/$cited*" >/dev/null || fail "a page cites $cited"
	done < <(grep -oE '\b(shmem|nvshmem|osh)[a-z+_]*\([1378]\)' "$TMP/text" | tr '(' . | tr -d ')' | sort -u)
	grep -oP '\b(nv)?shmemx?_\w+(?=\(\))' "$TMP/text" | grep -v TYPE | have_pages
	broken_links "$PREFIX"/share/doc/shmemdev/{,docs/}*.md | none "those installed links lead nowhere"
}

# Open MPI's own installation has pages with our routines' names, in the plain section 3.
beside_a_peers_pages() {
	mkdir -p "$TMP/peer/man3"
	printf '.TH shmem_init 3\n.SH NAME\ntheirs\n' >"$TMP/peer/man3/shmem_init.3"
	[[ ! -e $MAN/man3/shmem_init.3 ]]
	succeeds man -M "$TMP/peer:$MAN" 3shmemdev shmem_init
	expect_out 'Join the job'
}

check_manual() {
	check "every exported routine and generic name has a manual page" routines_have_pages
	check "each routine's page declares it as the header does" synopses_are_true
	check "each routine of the CUDA headers has a page that declares it" cuda_routines_have_true_pages
	check "the headers' comments cover every argument and result" comments_are_complete
	check "groff has no warning about the routines' pages" pages_format_cleanly
	check "pages and documents cite only what is installed" citations_are_installed
	check "our pages can be read beside a peer's" beside_a_peers_pages
}

#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The compiler wrappers, the examples, and installation.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

unset SHMEMDEV_CC SHMEMDEV_CXX OSHMEM_CC OSHMEM_CXX SHMEM_CC SHMEM_CXX LD_LIBRARY_PATH
hello=$SRC/examples/hello.c
cd "$TMP" || exit 1

# A compiler that prints its arguments.
recorder="$TMP/my compiler"
printf '#!/bin/sh\nprintf "<%%s>" "$@"\n' >"$recorder"
chmod +x "$recorder"

runs_hello() {
	succeeds oshrun -n 3 "$1"
	expect_out '^The total is 600'
}

hello_example() {
	local pes
	for pes in 1 2 4; do
		succeeds oshrun -n "$pes" --backend memfd "$BUILD/examples/hello"
		expect_lines "$pes" "^PE [0-9] of $pes got"
		expect_out 'through the memfd backend$'
	done
}

vector_example() {
	succeeds oshrun -n 3 "$BUILD/examples/vector_put"
	expect_lines 1 '^PE 1 received 1024 floats, all correct$'
	fails_with 'needs 2 PEs' oshrun -n 1 "$BUILD/examples/vector_put"
}

two_steps() {
	succeeds oshcc -Werror -c "$hello" -o hello.o
	succeeds oshcc hello.o -o hello
	runs_hello ./hello
}

cxx() {
	printf '#include <shmem.h>\nint main() { delete new int; shmem_init(); shmem_finalize(); }\n' >x.cpp
	succeeds oshcxx x.cpp -o x
	succeeds oshrun -n 2 ./x
}

static() {
	printf '#include <shmem.h>\nint main(void) { shmem_init(); shmem_finalize(); }\n' >s.c
	[[ $(cc -print-file-name=libc.a) == /* ]] || skip 'there is no static C library'
	succeeds oshcc "$1" -c s.c
	[[ ! -s $TMP/err ]] || fail 'it warns before it links'
	succeeds oshcc "$1" s.o -o s
	expect_err "^oshcc: warning: .* not global variables.* link without $1$"
	succeeds oshrun -n 2 ./s
}

shared() {
	succeeds oshcc -shared -fPIC -Dmain=hello "$hello" -o libhello.so -Wl,--no-undefined
	echo 'int hello(void); int main(void) { return hello(); }' >main.c
	succeeds oshcc main.c -L. -lhello -o main
}

# C_INCLUDE_PATH makes ours a system folder, as /usr/local/include is, which -I does not move.
our_headers_win() {
	local header flag
	mkdir -p foreign/mpp
	echo '#define FOREIGN' >foreign/mpi.h
	for header in {,mpp/}{shmem,shmemx,pshmem}.h; do
		echo '#error foreign' >"foreign/$header"
		printf '#include <%s>\n' "$header" mpi.h
	done >both.c
	echo 'FOREIGN int compare = SHMEM_CMP_GT;' >>both.c
	for flag in -I -isystem; do
		succeeds oshcc -c "$flag" foreign both.c
		C_INCLUDE_PATH=$BUILD/include succeeds oshcc -c "$flag" foreign both.c
	done
	eval "succeeds cc $(oshcc --showme:compile) -Iforeign -c both.c"
}

# Open MPI's wrappers come with MPI, and programs rely on that.
brings_mpi() {
	pkg-config --exists ompi-c || skip 'libopenmpi-dev is missing'
	printf '#include <mpi.h>\nint main(void) { int is; return MPI_Initialized(&is) || is; }\n' >mpi.c
	succeeds oshcc mpi.c -o mpi
	succeeds ./mpi
	succeeds oshc++ -x c++ mpi.c -o mpi
	succeeds oshcc -Wl,--no-as-needed "$hello" -o hello
	succeeds ldd hello
	expect_lines 0 libmpi
	SHMEMDEV_CC=cc fails_with 'mpi\.h' oshcc -c mpi.c
}

# As MPICH's does, this one runs the compiler that it is given, and knows no --showme.
other_mpi() {
	mkdir other
	printf '#!/bin/sh\nexec oshcc -c a.c "$@"\n' >other/mpicc
	chmod +x other/mpicc
	PATH=$TMP/other:$PATH succeeds oshcc "$hello" -o hello
	runs_hello ./hello
}

mpi_with_a_prefix() {
	mkdir own
	touch own/{mpi.h,libmpi.so}
	printf '#!/bin/sh\necho gcc -I%s -L%s -Wl,-rpath -Wl,%s -Wl,--enable-new-dtags -lmpi\n' \
		"$TMP/own"{,,} >own/mpicc
	chmod +x own/mpicc
	PATH=$TMP/own:$PATH succeeds oshcc -show a.c
	expect_out "as-needed -Wl,-rpath -Wl,$TMP/own -Xlinker $TMP/own/libmpi.so -Wl,--pop"
	expect_lines 0 "-L$TMP/own"
}

our_library_wins() {
	local library
	mkdir peer
	echo 'void _exit(int); void shmem_init(void) { _exit(3); }' |
		cc -shared -fPIC -x c - -o peer/liboshmem.so
	cp peer/liboshmem.so peer/libsma.so.0
	cp peer/liboshmem.so peer/libshmem.so
	oshcc -c "$hello" -o hello.o
	for library in -loshmem -l:libsma.so.0 "$TMP/peer/libsma.so.0" peer/liboshmem.so -lshmem \
		'-l oshmem' -Wl,-loshmem -Wl,--no-as-needed,peer/libshmem.so,-lm; do
		# shellcheck disable=SC2086 # one of them is two words
		succeeds oshcc hello.o -Lpeer -Wl,-rpath,"$TMP/peer" $library -o hello
		runs_hello ./hello
	done
	succeeds oshcc -show -l z -Wl,-a,,-lsma,b
	expect_out ' -lz -Wl,-a,,b '
	succeeds oshcc -show -lsmart libsma.c -DLIB=/x/libsma.so -o libsma.so
	expect_out ' -lsmart libsma.c -DLIB=/x/libsma.so -o libsma.so '
}

libm_and_threads() {
	succeeds sh -c 'echo "$0" | oshcc -x c - -o m' '#include <math.h>
		#include <pthread.h>
		int main(int n, char **v) { return cbrt(n) != 1 || !pthread_self() || !v; }'
	succeeds ./m
}

no_link_flags() {
	local option
	for option in -c -E -S -M -MM -fsyntax-only; do
		succeeds oshcc -show "$option" a.c
		expect_out '-I.*/include'
		expect_lines 0 '-lshmemdev|-L|rpath'
	done
	succeeds oshcc -show a.h
	expect_lines 0 -lshmemdev
	succeeds oshcc -show -MD a.c
	expect_out -lshmemdev
}

no_input() {
	SHMEMDEV_CC=$recorder succeeds oshcc -v -o out -I folder
	expect_equal "$(cat "$TMP/out")" '<-v><-o><out><-I><folder>'
	succeeds oshcc -v
	succeeds oshcc --version
}

queries() {
	local query
	for query in -show --show -showme --showme; do
		succeeds oshcc "$query"
		expect_out '^cc .*-I.* -lshmemdev'
	done
	expect_equal "$(oshcc --showme:command) $(oshc++ -showme:command)" 'cc c++'
	eval "test -f $(oshcc --showme:incdirs)/shmem.h -a -f $(oshcc --showme:libdirs)/libshmemdev.so"
	succeeds oshc++ --showme:version
	expect_out '^oshc\+\+ \(shmemdev\) [0-9.]+ \(Language: C\+\+\)$'
	refuses 2 'unknown query' oshcc --showme:frob
	eval "cc $(oshcc --showme:compile) -c \"\$hello\" -o q.o && cc q.o $(oshcc --showme:link) -o q"
	runs_hello ./q
}

arguments() {
	local words=('-DA="b c"' "-DB='\$x'" 'a file.c' '' '*' '`id`' $'x\ny' -o -show)
	SHMEMDEV_CC=$recorder succeeds oshcc "${words[@]}"
	[[ $(cat "$TMP/out") == *"$(printf '<%s>' "${words[@]}")"* ]] || fail 'the arguments changed'
	expect_equal "$(eval "$(SHMEMDEV_CC=$recorder oshcc -show "${words[@]}")")" "$(cat "$TMP/out")"
}

compilers() {
	expect_equal "$(OSHMEM_CC=a SHMEM_CC=b oshcc --showme:command)" a
	expect_equal "$(SHMEMDEV_CC='ccache gcc' OSHMEM_CC=a oshcc --showme:command)" 'ccache gcc'
	expect_equal "$(SHMEM_CXX=b SHMEMDEV_CC=a oshc++ --showme:command)" b
	expect_equal "$(CC=oshcc oshcc --showme:command)" cc
	SHMEMDEV_CC=no-such-cc refuses 127 'cannot find the compiler no-such-cc' oshcc a.c
	SHMEMDEV_CC=oshcc refuses 2 'not this wrapper' oshcc a.c
}

compiler_errors() {
	echo 'syntax error' >bad.c
	fails_with 'bad\.c' oshcc bad.c
}

installs() {
	local moved="$TMP/it's moved, \$again"
	MAKEFLAGS='' succeeds make -C "$SRC" -o all B="$BUILD" install DESTDIR="$TMP/a stage" PREFIX='/my prefix'
	mv "$TMP/a stage/my prefix" "$moved"
	ln -s "$moved/bin/oshcc" link
	succeeds ./link "$hello" -o 'my hello'
	succeeds "$moved/bin/oshrun" -n 3 './my hello'
	expect_out '^The total is 600'
	ldd './my hello' | grep -F "$moved/lib/libshmemdev.so"
	expect_equal "$("$moved/bin/oshcxx" --showme:command)" c++
}

check 'the hello example' hello_example
check 'the C++ example' vector_example
check 'compile, link and run' two_steps
check 'oshcxx links C++' cxx
check '-static' static -static
check '-static-pie' static -static-pie
check '-shared' shared
check "our headers come before another implementation's" our_headers_win
check "another implementation's library is left out" our_library_wins
check "a program can call MPI with no flags, and one that does not is not linked to it" brings_mpi
check "an mpicc that is not Open MPI's does no harm" other_mpi
check "and an Open MPI's folder is not searched for other libraries" mpi_with_a_prefix
check 'libm and threads need no flags' libm_and_threads
check 'no link flags unless it links' no_link_flags
check 'no flags without an input' no_input
check '-show and --showme' queries
check 'arguments pass unchanged, and -show quotes them' arguments
check 'variables choose the compiler' compilers
check "the compiler's status is returned" compiler_errors
check 'an installed tree works from a path with blanks, and after a move' installs
finish

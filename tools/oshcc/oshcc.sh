#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# oshcc, oshc++ and oshfort: run the compiler with what an OpenSHMEM program needs.
# The build fills in the two settings below. All paths follow from where this file is.

shopt -s extglob

language='@LANGUAGE@'
version='@VERSION@'

self=$(readlink -f -- "${BASH_SOURCE[0]}") || exit 1
name=${0##*/}
prefix=${self%/*/*}

usage() {
	cat <<END
Usage: $name [COMPILER ARGUMENT]...
Runs the $language compiler with the flags for OpenSHMEM. $variable names another.

  -show, --showme     print the command and run nothing
  --showme:compile    print the flags added to compile
  --showme:link       print the flags added to link
  --showme:WHAT       print the command, incdirs, libdirs, libs, version or help
END
}

# Prints words so that a shell reads them back unchanged.
show() {
	local word words=() quote="'\\''"
	for word; do
		[[ $word =~ ^[[:alnum:]_@%+=:,./-]+$ ]] || word="'${word//\'/"$quote"}'"
		words+=("$word")
	done
	printf '%s\n' "${words[*]}"
}

# CC, CXX and FC are not read: "make CC=oshcc" exports them, and this script would run itself.
case $language in
C) suffix=CC usual=cc mpi_wrapper=mpicc ;;
C++) suffix=CXX usual=c++ mpi_wrapper=mpicxx ;;
*) suffix=FC usual=gfortran mpi_wrapper=mpifort ;;
esac
variable=SHMEMDEV_$suffix chosen=''
for candidate in {SHMEMDEV,OSHMEM,SHMEM}_$suffix; do
	chosen=${chosen:-${!candidate}}
done
[[ $chosen ]] && mpi_wrapper=''
chosen=${chosen:-$usual}
# Either one path, which may hold blanks, or a command such as "ccache gcc".
compiler=("$chosen")
[[ -x $chosen ]] || read -ra compiler <<<"$chosen"

# With our header, another implementation's library would misread the constants.
peers='@(oshmem|sma|shmem|openshmem)'
is_peers_library() {
	[[ $1 == @(-l$peers|?(-l:|[!-]*/|/)lib$peers.@(a|so|so.+([0-9.]))) ]]
}

# Adds "-Wl,A,B" to the arguments, less any such library.
add_for_linker() {
	local rest=${1#-Wl,}, kept=''
	while [[ $rest ]]; do
		is_peers_library "${rest%%,*}" || kept+=,${rest%%,*}
		rest=${rest#*,}
	done
	[[ $kept ]] && arguments+=("-Wl$kept")
}

arguments=()
query='' is_value='' has_input='' has_object='' links=1 static='' wide=''
for argument; do
	if [[ $is_value == library ]]; then
		is_value='' argument=-l$argument
	elif [[ $is_value ]]; then
		is_value=''
		arguments+=("$argument")
		continue
	fi
	if is_peers_library "$argument"; then
		has_input=1 has_object=1
		continue
	fi
	case $argument in
	-show | --show | -showme | --showme)
		query=all
		continue
		;;
	-showme:* | --showme:*)
		query=${argument#*:}
		continue
		;;
	-l)
		is_value=library
		continue
		;;
	-Wl,*)
		has_input=1 has_object=1
		add_for_linker "$argument"
		continue
		;;
	-c | -E | -S | -M | -MM | -r | -fsyntax-only) links='' ;;
	-static | --static | -static-pie) static=$argument ;;
	-fdefault-integer-8 | -fdefault-real-* | -finteger-4-* | -freal-[48]-* | -i8 | -r8) wide=$argument ;;
	-o | -x | -I | -J | -L | -D | -U | -T | -B | -u | -z | -MF | -MT | -MQ | -include | -imacros | \
		-isystem | -iquote | -idirafter | -isysroot | --sysroot | -target | --param | \
		-Xlinker | -Xassembler | -Xpreprocessor | -Xclang) is_value=1 ;;
	- | -l*) has_input=1 has_object=1 ;;
	-*) ;;
	*.h | *.hh | *.hpp | *.hxx) has_input=1 ;;
	*) has_input=1 has_object=1 ;;
	esac
	arguments+=("$argument")
done
[[ $is_value == library ]] && arguments+=(-l)

# -fno-plt saves a jump in every call, which shows when a put takes a few nanoseconds.
code_flags=(-pthread -fno-plt)
# Only GNU's Fortran has or needs these. shpalloc takes a Cray pointer, and one routine takes buffers
# of many types, which gfortran refuses from version 10 on.
if [[ $language == Fortran ]]; then
	code_flags=(-pthread)
	# The assignment ends the recursion, if the compiler is this wrapper.
	banner=$(SHMEMDEV_FC=false "${compiler[@]}" --version 2>/dev/null </dev/null)
	if [[ ${banner%%$'\n'*} =~ ^GNU\ Fortran\ \([^\)]*\)\ ([0-9]+) ]]; then
		code_flags+=(-fno-plt -fcray-pointer)
		((BASH_REMATCH[1] < 10)) || code_flags+=(-fallow-argument-mismatch)
	fi
fi
# Open MPI keeps a shmem.h beside mpi.h. Our whole include folder cannot go first: it may hold other
# packages' headers, and the compiler leaves one such as /usr/local/include in its usual late place.
first_flag=-I$prefix/include/shmemdev/first
include_flags=("-I$prefix/include")
library_flags=("-L$prefix/lib")
# A static PIE with a run path crashes at start, and -Wl would split a path at a comma.
if [[ ! $static && $prefix == *,* ]]; then
	library_flags+=(-Xlinker -rpath -Xlinker "$prefix/lib")
elif [[ ! $static ]]; then
	library_flags+=("-Wl,-rpath,$prefix/lib")
fi
# Programs written for other implementations often get libm through the wrapper.
library_flags+=(-lshmemdev -lm)
# Before glibc 2.34 it is not in the C library.
[[ $static ]] && library_flags+=(-ldl)

[[ $query && ${#arguments[@]} == 0 ]] && has_input=1 has_object=1

# Open MPI's own wrappers come with MPI, and programs rely on that. Ours offer it as a last resort:
# its headers come after all others, and only a program that calls it is linked to it.
mpi_includes=() mpi_libraries=()
find_mpi() {
	local word words folder folders=() search=-idirafter has_header=''
	# Fortran's INCLUDE and USE do not look there.
	[[ $language == Fortran ]] && search=-I
	# The assignments end the recursion, if that is another MPI's wrapper around this one.
	read -ra words < <(SHMEMDEV_CC=false SHMEMDEV_CXX=false SHMEMDEV_FC=false \
		"$mpi_wrapper" --showme 2>/dev/null </dev/null)
	for word in "${words[@]:1}"; do
		case $word in
		-I*)
			mpi_includes+=("$search${word#-I}")
			[[ -e ${word#-I}/mpi.h ]] && has_header=1
			;;
		-L*) folders+=("${word#-L}") ;;
		-l*)
			# By its path, as -L would change where the program's other libraries are found.
			for folder in "${folders[@]}"; do
				[[ $word == -l* && -e $folder/lib${word#-l}.so ]] && word=$folder/lib${word#-l}.so
			done
			mpi_libraries+=(-Xlinker "$word")
			;;
		-Wl,*-dtags) ;;
		-Wl,*) mpi_libraries+=("$word") ;;
		esac
	done
	[[ $has_header ]] || mpi_includes=()
}
[[ $has_input && $mpi_wrapper && ! $static ]] && find_mpi

# Otherwise the user's flags override ours: the last -f option wins, and the first -I or -L.
command=("${compiler[@]}")
[[ $has_input ]] && command+=("${code_flags[@]}" "$first_flag")
command+=("${arguments[@]}")
[[ $has_input ]] && command+=("${include_flags[@]}" "${mpi_includes[@]}")
[[ $has_object && $links ]] && command+=("${library_flags[@]}")
[[ $has_object && $links && ${mpi_includes[*]} ]] &&
	command+=('-Wl,--push-state,--as-needed' "${mpi_libraries[@]}" '-Wl,--pop-state')

case $query in
all) show "${command[@]}" ;;
compile) show "$first_flag" "${include_flags[@]}" "${code_flags[@]}" ;;
link) show -pthread "${library_flags[@]}" ;;
command) show "${compiler[@]}" ;;
incdirs) show "$prefix/include" ;;
libdirs) show "$prefix/lib" ;;
libs) show shmemdev m ;;
version) echo "$name (shmemdev) $version (Language: $language)" ;;
help) usage ;;
'')
	found=$(type -P -- "${compiler[0]}")
	if [[ ! $found ]]; then
		echo "$name: cannot find the compiler $(show "${compiler[0]}");" \
			"install it, or set $variable" >&2
		exit 127
	elif [[ $found -ef $self ]]; then
		echo "$name: $variable must name a compiler, not this wrapper" >&2
		exit 2
	fi
	if [[ $static && $has_object && $links ]]; then
		echo "$name: warning: with a static C library only the heap is symmetric, not global" \
			"variables, and a job has one host; for those, link without $static" >&2
	fi
	if [[ $wide ]]; then
		echo "$name: warning: $wide changes the sizes of types, but the library's routines" \
			"still take an INTEGER or a REAL as 4 bytes, and a DOUBLE PRECISION as 8" >&2
	fi
	exec "${command[@]}"
	;;
*)
	echo "$name: unknown query $(show "--showme:$query") (see $name --showme:help)" >&2
	exit 2
	;;
esac

#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The host suites under AddressSanitizer, LeakSanitizer and UndefinedBehaviorSanitizer.
# shellcheck source=selftests/sanitize/sanitize.sh
. "$(dirname "$0")/sanitize.sh"

use_sanitizers asan address,undefined
export ASAN_OPTIONS=$COMMON_OPTIONS UBSAN_OPTIONS=$COMMON_OPTIONS:print_stacktrace=1
export JOBS=20 RUNS=5

leave_out 'valgrind|random job files|gdb|debugger' \
	'valgrind and gdb cannot share a process with ASan and its leak check'
leave_out 'static C library|linking: dlopen|ulimit -f and -v' "ASan's runtime does not work there"
leave_out 'make no system call' "ASan's runtime makes some"
leave_out '^a PE crashes$' 'ASan reports the SIGSEGV that it raises'
leave_out '256 PEs|600 proc|64 PEs|large job|above 2 GiB|30 MB|every figure|benchmark' \
	'large, and so slow under ASan'
leave_out 'names a slow PE' 'its puts get so slow that they hide the slow PE'
leave_out 'install$|make goes on|planted fault' 'they build other programs'
leave_out "another launcher's job|second start with other ranks" 'this build has no plug-ins'
leave_out 'shmem_my_pe makes no call' 'this build is not optimised'
leave_out 'pays two failed opens' 'the leak check does not work under strace'
leave_out 'does not repeat what its parent holds' "the child drops its parent's batches unfreed"

build ASan sanitized-programs
check "ASan: an overflow fails a run" notices overflow 'AddressSanitizer: heap-buffer-overflow'
check "ASan: a leak fails a run" notices leak 'LeakSanitizer: detected memory leaks'
check "ASan: undefined behaviour fails a run" notices misaligned 'api/.*misaligned address'
check "ASan: conformance" is_clean conformance/conformance_test.sh \
	'on [12] PEs$|^(barriers|collectives|locks) .*, with'
for suite in lib/{core,library,resilience,together} engine/engine accel/{streams,thread_groups} ai/ai \
	comm/comm tools/{binding,ending,options,output,profile,shmemperf,signals} shmemtool/shmemtool; do
	check "ASan: ${suite#*/}" is_clean "${suite}_test.sh"
done
check "ASan: fine_grained" is_clean lib/fine_grained_test.sh
check "ASan: tuning" is_clean lib/tuning_test.sh
check "ASan: collectives that follow a tree" is_clean cores/cores_test.sh 'real job|random tun|deadline'
finish

#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The tests in which a PE has several threads, under ThreadSanitizer. It sees one process at a time.
# shellcheck source=selftests/sanitize/sanitize.sh
. "$(dirname "$0")/sanitize.sh"

use_sanitizers tsan thread
export TSAN_OPTIONS=$COMMON_OPTIONS:atexit_sleep_ms=0:suppressions=$HERE/thread.supp

build TSan threaded-programs
check "TSan: a race fails a run" notices race 'ThreadSanitizer: data race'
check "TSan: conformance" is_clean conformance/conformance_test.sh \
	'^(threads|contexts) on [12] PEs($|, with --prof)|^global_exit on 2'
check "TSan: engine" is_clean engine/engine_test.sh \
	'ring|engine|requests|priority|completes|^threads|^contexts'
check "TSan: streams" is_clean accel/streams_test.sh
check "TSan: thread groups" is_clean accel/thread_groups_test.sh
check "TSan: non-blocking collectives and messages" is_clean ai/ai_test.sh \
	'non-blocking|requests|message|semaphores|another form|takes any memory'
check "TSan: collectives that follow a tree" is_clean cores/cores_test.sh 'real job|random tun|deadline'
leave_out 'a child of a member can make' 'TSan lets the child of a threaded process start no thread'
check "TSan: communicators" is_clean comm/comm_test.sh
check "TSan: sessions" is_clean lib/speed_test.sh 'session|batch'
check "TSan: --batch" is_clean lib/fine_grained_test.sh 'batch(es)? (sends|lose)'
check "TSan: features together" is_clean lib/together_test.sh
check "TSan: jobs and requests" is_clean lib/core_test.sh 'jobs|the same|stays done|give up|session'
finish

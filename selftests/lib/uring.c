// SPDX-License-Identifier: MIT
/* Another program of the same user: it registers a buffer of so many bytes with io_uring. */
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cases.h"

int main(int argc, char **argv)
{
	struct iovec buffer = { .iov_len = argc > 1 ? strtoull(argv[1], NULL, 0) : 0 };
	long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });

	buffer.iov_base = mmap(NULL, buffer.iov_len, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(buffer.iov_base != MAP_FAILED);
	/* A huge page would be charged whole. */
	madvise(buffer.iov_base, buffer.iov_len, MADV_NOHUGEPAGE);
	if (ring < 0 || syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1)) {
		perror("io_uring");
		return 1;
	}
	/* The exit would give the charge back only later. */
	return !!syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0);
}

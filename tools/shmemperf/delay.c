// SPDX-License-Identifier: MIT
/*
 * Usage: delay TAP TAP MICROSECONDS. Joins two tap devices by a cable with that delay each way, until it
 * is killed. Not every kernel has netem, and vde's wirefilter deadlocks on its pipes when both ways are
 * full. Frames pass with their offloads, and so up to 64 KiB at a time.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FRAMES 1024 /* under way; further ones wait in the device */

static struct frame {
	long long due;
	int to;
	ssize_t bytes;
	char data[(1 << 16) + 128];
} frames[FRAMES];

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int open_tap(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request) ||
	    ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6))
		err(1, "%s", name);
	return fd;
}

int main(int argc, char **argv)
{
	struct pollfd taps[2] = { { .events = POLLIN }, { .events = POLLIN } };
	unsigned long first = 0, end = 0;
	long long delay;

	if (argc != 4)
		errx(2, "usage: delay TAP TAP MICROSECONDS");
	for (int i = 0; i < 2; i++)
		taps[i].fd = open_tap(argv[1 + i]);
	delay = 1000 * strtoll(argv[3], NULL, 10);
	prctl(PR_SET_TIMERSLACK, 1);
	for (;;) {
		struct frame *frame = &frames[first % FRAMES];
		long long left = first == end ? 1000000000 : frame->due - now();

		if (left <= 0) {
			if (write(frame->to, frame->data, (size_t)frame->bytes) < 0)
				warn("a frame is lost");
			first++;
			continue;
		}
		ppoll(taps, end - first < FRAMES ? 2 : 0,
		      &(struct timespec){ left / 1000000000, left % 1000000000 }, NULL);
		for (int i = 0; i < 2 && end - first < FRAMES; i++) {
			frame = &frames[end % FRAMES];
			frame->bytes = read(taps[i].fd, frame->data, sizeof(frame->data));
			frame->due = now() + delay;
			frame->to = taps[!i].fd;
			end += frame->bytes > 0;
		}
	}
}

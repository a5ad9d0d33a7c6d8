/* SPDX-License-Identifier: MIT */
/* What this PE has asked of the network. The program is linked with meter.c and the library's objects. */
#ifndef SELFTESTS_METER_H
#define SELFTESTS_METER_H

struct meter {
	long messages; /* before the network cuts up the long ones */
	long bytes; /* of puts and gets */
	long trips; /* across the network, one way, that follow each other */
};

/* Since the last reading */
struct meter meter_read(void);

#endif

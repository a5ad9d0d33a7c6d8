// SPDX-License-Identifier: MIT
/*
 * Who has gone from a job whose members leave one by one. A PE notes its own leaving, the monitors
 * of its host its death, and the network a PE that it cannot reach. Each is final.
 */
#include "job/job.h"

void departure_note(struct job *job, int pe, enum departure how)
{
	uint32_t present = PE_PRESENT;

	/* Pairs with departure_of() and job_has_departures(). */
	if (compare_exchange(&job->file.places[pe].departure, &present, how))
		fetch_add(&job->file.head->departures, 1);
}

int first_present_on(const struct job *job, int host)
{
	for (int pe = job->hosts.host[host].first; pe < job->npes; pe++)
		if (host_of(job, pe) == host && !departure_of(job, pe) && !death_of(job, pe))
			return pe;
	return -1;
}

int job_fail_without(struct job *job, const char *call, int pe)
{
	static const char *const words[] = {
		[PE_LEFT] = "has left",
		[PE_DIED] = "has died",
		[PE_UNREACHABLE] =
			"is lost: its connection has broken, or it has not answered in time (SHMEMDEV_HOST_TIMEOUT)",
	};

	return job_fail(job, call, "PE %d on %s %s", pe, host_name(job, pe),
			words[departure_of(job, pe) % ARRAY_SIZE(words)]);
}

/* SPDX-License-Identifier: MIT */
/* --tune: finds each of shmemdev's settings in turn, says what it found, and has the file written. */
#ifndef SHMEMPERF_TUNE_H
#define SHMEMPERF_TUNE_H

#include "harness.h"

struct tune_options {
	bool wanted, forced;
	const char *output;
	double seconds; /* or 0 */
};

#ifdef SHMEMDEV

#include "trials.h"

#define WORKLOADS (sizeof(workloads) / sizeof(*workloads))
#define TUNE_SECONDS 60

struct value_words {
	char text[24];
};

static struct value_words value_words(const struct shmemx_setting *setting, uint64_t value)
{
	struct value_words result = { "off" };
	int unit = 0;

	if (value == SIZE_MAX)
		return result;
	for (; setting->is_size && unit < 3 && !(value % KI); unit++)
		value /= KI;
	snprintf(result.text, sizeof(result.text), "%llu%.*s", (unsigned long long)value, !!unit,
		 &" KMG"[unit]);
	return result;
}

/* Returns false if the library has no such setting. */
static bool find_setting(const char *name, struct shmemx_setting *setting)
{
	for (int index = 0; !shmemx_tuning_get(index, setting); index++)
		if (!strcmp(setting->name, name))
			return true;
	return false;
}

static void describe(char *note, size_t room, const struct shmemx_setting *setting,
		     const struct search *search)
{
	int used;

	if (!search->lowest) {
		snprintf(note, room, "not measured: %s", search->cut_short);
		return;
	}
	if (search->gain)
		used = snprintf(note, room, "%s are up to %.2f times as fast",
				workload->description, search->gain);
	else
		used = snprintf(note, room, "the default stays for %s", workload->description);
	snprintf(note + used, room - (size_t)used, " (tried %s to %s%s%s)",
		 value_words(setting, search->lowest).text,
		 value_words(setting, search->highest).text, search->cut_short ? "; " : "",
		 search->cut_short ? search->cut_short : "");
}

/* Returns whether anything was measured, which is then in @finding. */
static bool tune_one(struct shmemx_finding *finding, char *note, size_t room, double seconds)
{
	static const struct trial trial = { prepare_work, run_work, agreed_clock };
	struct search search = { .trial = &trial };
	struct shmemx_setting setting, rival;
	bool has_rival = rival_setting() && find_setting(rival_setting(), &rival);

	if (!find_setting(workload->setting, &setting))
		return false;
	CHECK(!has_rival || !shmemx_tuning_set(rival.name, SIZE_MAX));
	search.least = setting.least;
	search.most = setting.most;
	search.best = (uint64_t)agreed((double)setting.usual);
	if (on_any_pe(setting.idle))
		search.cut_short = setting.idle ? setting.idle : "it has no effect on some PEs";
	else
		search_for(&search, seconds);
	release_buffers();
	CHECK(!has_rival || !shmemx_tuning_set(rival.name, rival.value));
	if (may_end_off() && lost_to_the_end(&search, setting.usual))
		search.best = SIZE_MAX;
	CHECK(!shmemx_tuning_set(setting.name, search.best));
	describe(note, room, &setting, &search);
	if (me == 0)
		printf("%-19s %7s %7s  %s\n", setting.name,
		       value_words(&setting, setting.usual).text,
		       search.lowest ? value_words(&setting, search.best).text : "-", note);
	fflush(stdout);
	*finding = (struct shmemx_finding){ setting.name, search.best, note };
	return search.lowest;
}

/* With no @findings, only whether it could. Returns the exit status. */
static int save(const char *path, const struct shmemx_finding *findings, int count)
{
	char heading[160], date[16], report[2048];
	time_t today = time(NULL);
	int failed = 0;

	strftime(date, sizeof(date), "%Y-%m-%d", localtime(&today));
	snprintf(
		heading, sizeof(heading),
		"From shmemperf --tune on %d PEs, %s. You may edit it; the next run writes it anew.",
		npes, date);
	if (me == 0)
		failed = shmemx_tuning_save(path, heading, findings, count, report, sizeof(report));
	if (failed)
		fprintf(stderr, "shmemperf: %s\n", report);
	else if (me == 0 && findings)
		printf("Wrote %s\n", report);
	return agreed(failed) != 0;
}

static int give_up(int status, const char *reason, const char *remedy)
{
	if (me == 0)
		fprintf(stderr, "shmemperf: cannot tune: %s; %s\n", reason, remedy);
	return status;
}

/* Returns the exit status. */
static int tune(const struct tune_options *options)
{
	const char *obstacle = shmemx_tuning_obstacle();
	struct shmemx_finding findings[WORKLOADS];
	char notes[WORKLOADS][200];
	int left = 0, count = 0;
	double end;

	for (workload = workloads; workload < workloads + WORKLOADS; workload++)
		left += is_wanted(workload->setting);
	if (!left)
		return give_up(2, "no setting has such a name", "SHMEM_INFO=1 lists them");
	if (on_any_pe(obstacle && !options->forced))
		return give_up(1, obstacle ? obstacle : "some PEs are slowed down",
			       "run one PE for each core of one host, or add --force");
	if (save(options->output, NULL, 0))
		return 1;
	if (me == 0)
		printf("%-19s %7s %7s\n", "setting", "default", "chosen");
	end = agreed_clock() + (options->seconds ? options->seconds : TUNE_SECONDS);
	for (workload = workloads; workload < workloads + WORKLOADS; workload++)
		if (begin(workload->setting, 0))
			count += tune_one(&findings[count], notes[count], sizeof(*notes),
					  (end - agreed_clock()) / left--);
	return count ? save(options->output, findings, count) :
		       give_up(1, "nothing could be measured", "no file is written");
}

#else

static int tune(const struct tune_options *options)
{
	(void)options;
	if (me == 0)
		fputs("shmemperf: --tune is for shmemdev, and this is built with another library\n",
		      stderr);
	return 2;
}

#endif
#endif

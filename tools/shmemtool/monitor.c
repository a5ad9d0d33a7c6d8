// SPDX-License-Identifier: MIT
/*
 * --monitor: the watchdog's events, and changes of settings. Events are read from the module's
 * history, which is in order and loses nothing to a full socket. With privilege, their multicast
 * says when to look; without, we look often.
 */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "module.h"
#include "shmemtool.h"

#define POLL_MS 200
/* A listener still looks now and then: nothing announces that the module has gone. */
#define LISTEN_MS 2000

enum {
	COUNT
};

static const struct parameter parameters[] = { [COUNT] = { "count", PARAMETER_COUNT }, { 0 } };

struct monitor {
	const struct request *request;
	uint64_t left; /* events to print */
	uint64_t next; /* the first sequence number that has not been seen */
	json_object *settings; /* as last seen, by device */
};

static uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * SEC + (uint64_t)now.tv_nsec;
}

static json_object *new_event(const char *name, uint64_t time)
{
	json_object *event = new_result();

	put_text(event, "event", "%s", name);
	put_number(event, "time_ns", time);
	return event;
}

/* Whether @message is to be printed, in which case it is counted. */
static bool take(struct monitor *monitor, json_object *message)
{
	int wanted = monitor->request->device;
	char device[32];

	snprintf(device, sizeof(device), "shmem%d", wanted);
	if (!monitor->left || (wanted != ANY_DEVICE && !has_text(message, "device", device)))
		return false;
	monitor->left--;
	return true;
}

static void show_event(const struct monitor *monitor, json_object *message)
{
	json_object *event = new_event(get_text(message, "event"), get_number(message, "time_ns"));

	share(event, message, "sequence");
	share(event, message, "device");
	put_text(event, "job", "%s:%s", get_text(message, "device"), get_text(message, "id"));
	share(event, message, "uid");
	share(event, message, "rank");
	share(event, message, "call");
	if (has_text(message, "event", "wait_timeout"))
		put_number(event, "waited_ns", get_number(message, "value"));
	if (has_text(message, "event", "join_timeout"))
		put_number(event, "missing", get_number(message, "value"));
	emit_line(monitor->request, event);
}

static void read_history(struct monitor *monitor, bool quietly)
{
	json_object *history = module_dump(SHMEMDEV_MSG_EVENT_GET), *message;

	for_each_item(message, history) {
		if (get_number(message, "sequence") < monitor->next)
			continue;
		monitor->next = get_number(message, "sequence") + 1;
		if (!quietly && take(monitor, message))
			show_event(monitor, message);
	}
	json_object_put(history);
}

static json_object *differences(json_object *before, json_object *after)
{
	json_object *changes = new_object();

	json_object_object_foreach(after, name, value)
		if (!json_object_equal(value, get(before, name)))
			share(changes, after, name);
	return changes;
}

/* Frees @devices. */
static void read_settings(struct monitor *monitor, json_object *devices, bool quietly)
{
	json_object *device, *event;

	for_each_item(device, devices) {
		const char *name = get_text(device, "device");
		json_object *before = get(monitor->settings, name),
			    *after = get(device, "settings");

		if (!quietly && !json_object_equal(before, after) && take(monitor, device)) {
			event = new_event("settings", wall_clock());
			share(event, device, "device");
			put(event, "settings", differences(before, after));
			emit_line(monitor->request, event);
		}
		put(monitor->settings, name, json_object_get(after));
	}
	json_object_put(devices);
}

static int run_monitor(const struct request *request)
{
	struct monitor monitor = { request, parameter_or(request, COUNT, UINT64_MAX) };
	struct nl_sock *listener = module_listen();
	bool privileged = module_listen_to_events(listener);
	json_object *start = new_event("start", wall_clock());

	json_object_put(module_get_device(device_of(request)));
	monitor.settings = new_object();
	read_settings(&monitor, module_dump(SHMEMDEV_MSG_DEVICE_GET), true);
	read_history(&monitor, true);
	put_text(start, "source", privileged ? "multicast" : "history");
	emit_line(request, start);
	while (monitor.left) {
		read_settings(&monitor, module_await(listener, privileged ? LISTEN_MS : POLL_MS),
			      false);
		read_history(&monitor, false);
	}
	json_object_put(monitor.settings);
	module_stop_listening(listener);
	return 0;
}

static void print_changes(json_object *event)
{
	printf("%s: set", get_text(event, "device"));
	json_object_object_foreach(get(event, "settings"), name, value) {
		if (json_object_is_type(value, json_type_boolean))
			printf(" %s %s", name, json_object_get_boolean(value) ? "on" : "off");
		else
			printf(" %s %s", name, json_object_get_string(value));
	}
	putchar('\n');
}

static void print_alarm(json_object *event)
{
	printf("job %s: PE %s ", get_text(event, "job"), get_text(event, "rank"));
	if (has_text(event, "event", "pe_died"))
		puts("died");
	else if (has_text(event, "event", "join_timeout"))
		printf("has not joined (%s missing)\n", get_text(event, "missing"));
	else if (has_text(event, "event", "desc_timeout"))
		puts("has a descriptor that timed out");
	else if (has_text(event, "event", "wait_timeout"))
		printf("has waited %s in %s\n", time_words(get_number(event, "waited_ns")).text,
		       get_text(event, "call"));
	else
		puts("has an event that this version of shmemtool does not know");
}

static void print_event(json_object *event)
{
	uint64_t ns = get_number(event, "time_ns");
	time_t seconds = (time_t)(ns / SEC);
	char clock[32] = "";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(clock, sizeof(clock), "%F %T", &local);
	printf("%s.%03" PRIu64 " ", clock, ns % SEC / MSEC);
	if (has_text(event, "event", "start"))
		printf("watching the settings and %s jobs\n",
		       has_text(event, "source", "multicast") ? "all" : "your");
	else if (has_text(event, "event", "settings"))
		print_changes(event);
	else
		print_alarm(event);
}

const struct command monitor_command = { run_monitor, print_event, parameters };

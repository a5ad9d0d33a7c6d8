// SPDX-License-Identifier: MIT
/* Rings, channels, features and the watchdog. A lower-case option shows, and its capital sets. */
#include <stdio.h>

#include "module.h"
#include "render.h"
#include "shmemtool.h"

/* A result with those of @device's settings that are in @fields. */
static json_object *pick_settings(json_object *device, const struct field *fields)
{
	json_object *result = new_result();

	share(result, device, "device");
	for (; fields->key; fields++)
		share(result, get(device, "settings"), fields->key);
	return result;
}

static int show(const struct request *request, const struct field *fields,
		void (*add)(json_object *result, json_object *device))
{
	json_object *device = module_get_device(device_of(request));
	json_object *result = pick_settings(device, fields);

	if (add)
		add(result, device);
	json_object_put(device);
	return emit(request, result);
}

static void print_settings(const char *topic, json_object *result, const struct field *fields)
{
	printf("%s for %s:\n", topic, get_text(result, "device"));
	print_fields(result, fields);
}

static int run_set(const struct request *request)
{
	const struct parameter *parameters = request->command->parameters;
	struct setting settings[ARRAY_SIZE(request->values)];
	size_t count = 0;

	for (int i = 0; parameters[i].names; i++)
		if (request->given & 1U << i)
			settings[count++] = (struct setting){ parameters[i].setting,
							      (uint32_t)request->values[i] };
	if (!count)
		die(EXIT_USAGE, "nothing to set: give a name and a value; see shmemtool --help");
	module_set_device(device_of(request), settings, count);
	return 0;
}

static const struct field ring_fields[] = {
	{ "max_ring_entries", "maximum" },
	{ "ring_entries", "entries" },
	{ 0 },
};

static const struct parameter ring_parameters[] = {
	{ "entries", PARAMETER_COUNT, SHMEMDEV_SETTING_RING_ENTRIES },
	{ 0 },
};

static void add_ring_limit(json_object *result, json_object *device)
{
	share(result, device, "max_ring_entries");
}

static int run_ring(const struct request *request)
{
	return show(request, ring_fields, add_ring_limit);
}

static void print_ring(json_object *result)
{
	print_settings("Ring parameters", result, ring_fields);
}

const struct command show_ring_command = { run_ring, print_ring };
const struct command set_ring_command = { run_set, NULL, ring_parameters };

static const struct field channel_fields[] = {
	{ "max_dma_channels", "maximum" },
	{ "dma_channels", "dma" },
	{ 0 },
};

static const struct parameter channel_parameters[] = {
	{ "dma|channels|combined", PARAMETER_COUNT, SHMEMDEV_SETTING_DMA_CHANNELS },
	{ 0 },
};

static void add_channels(json_object *result, json_object *device)
{
	json_object *settings = get(device, "settings"), *channel;
	uint64_t active = get_number(settings, "dma") ? get_number(settings, "dma_channels") : 0;

	put_number(result, "max_dma_channels", length_of(get(device, "channels")));
	put(result, "channels", json_object_get(get(device, "channels")) ?: new_list());
	for_each_item(channel, get(result, "channels"))
		put_flag(channel, "active", channel_at < active && !get_number(channel, "retired"));
}

static int run_channels(const struct request *request)
{
	return show(request, channel_fields, add_channels);
}

static void print_channels(json_object *result)
{
	static const struct field columns[] = {
		{ "name", "CHANNEL" },
		{ "active", "ACTIVE" },
		{ "node", "NODE", AS_NUMBER },
		{ "max_segment", "SEGMENT", AS_SIZE },
		{ "in_flight", "IN-FLIGHT", AS_NUMBER },
		{ "quarantined", "QUARANTINED", AS_NUMBER },
		{ "retired", "RETIRED" },
		{ 0 },
	};

	print_settings("Channel parameters", result, channel_fields);
	print_table(get(result, "channels"), columns, SIZE_MAX);
}

const struct command show_channels_command = { run_channels, print_channels };
const struct command set_channels_command = { run_set, NULL, channel_parameters };

static const struct field feature_fields[] = {
	{ "dma", "dma" },
	{ "huge_pages", "huge-pages" },
	{ "pinning", "pinning" },
	{ 0 },
};

static const struct parameter feature_parameters[] = {
	{ "dma", PARAMETER_SWITCH, SHMEMDEV_SETTING_DMA },
	{ "huge-pages|huge_pages|hugepages|huge", PARAMETER_SWITCH, SHMEMDEV_SETTING_HUGE_PAGES },
	{ "pinning|pin", PARAMETER_SWITCH, SHMEMDEV_SETTING_PINNING },
	{ 0 },
};

static int run_features(const struct request *request)
{
	return show(request, feature_fields, NULL);
}

static void print_features(json_object *result)
{
	print_settings("Features", result, feature_fields);
}

const struct command show_features_command = { run_features, print_features };
const struct command set_features_command = { run_set, NULL, feature_parameters };

static const struct field watchdog_fields[] = {
	{ "dma_timeout_ms", "dma-timeout", AS_LIMIT },
	{ "join_timeout_ms", "join-timeout", AS_LIMIT },
	{ "wait_timeout_ms", "wait-timeout", AS_LIMIT },
	{ 0 },
};

static const struct parameter watchdog_parameters[] = {
	{ "dma-timeout|dma_timeout|dma", PARAMETER_TIME, SHMEMDEV_SETTING_DMA_TIMEOUT },
	{ "join-timeout|join_timeout|join", PARAMETER_TIME, SHMEMDEV_SETTING_JOIN_TIMEOUT },
	{ "wait-timeout|wait_timeout|wait", PARAMETER_TIME, SHMEMDEV_SETTING_WAIT_TIMEOUT },
	{ 0 },
};

static int run_watchdog(const struct request *request)
{
	return show(request, watchdog_fields, NULL);
}

static void print_watchdog(json_object *result)
{
	print_settings("Watchdog parameters", result, watchdog_fields);
}

const struct command show_watchdog_command = { run_watchdog, print_watchdog };
const struct command set_watchdog_command = { run_set, NULL, watchdog_parameters };

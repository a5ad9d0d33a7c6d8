// SPDX-License-Identifier: MIT
/* The attributes of a netlink message, as JSON, in a UTF-8 locale and in a plain one. */
#include <locale.h>
#include <netlink/genl/genl.h>

#include "../../../tools/shmemtool/decode.h"
#include "../../../tools/shmemtool/shmemtool.h"
#include "../fuzz.h"

void die(int status, const char *format, ...)
{
	broken(__FILE__, __LINE__, format);
}

static void check(struct nlmsghdr *header, const char *locale)
{
	json_object *tree, *again;
	const char *text;

	REQUIRE(setlocale(LC_CTYPE, locale));
	tree = decode_message(header);
	text = json_object_to_json_string(tree);
	REQUIRE(is_json(text));
	again = json_tokener_parse(text);
	REQUIRE(json_object_equal(tree, again));
	json_object_put(again);
	json_object_put(tree);
}

void fuzz(struct input *input)
{
	/* The kernel pads a message, and libnl has checked its length. */
	size_t size = NLMSG_HDRLEN + GENL_HDRLEN + NLMSG_ALIGN(input->size);
	struct nlmsghdr *header = calloc(size, 1);

	header->nlmsg_len = (uint32_t)size;
	take_bytes(input, (char *)header + NLMSG_HDRLEN + GENL_HDRLEN, input->size);
	check(header, "C");
	check(header, "C.UTF-8");
	free(header);
}

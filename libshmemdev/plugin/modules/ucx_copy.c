// SPDX-License-Identifier: MIT
/* One-sided transfers, and the keys that they need. Only an RDMA device is asked for them. */
#include <string.h>

#include "plugin/modules/ucx.h"

static void finish_copy(struct wire_copy *copy, ucs_status_t status)
{
	end_check(copy->end, status);
	if (!copy->end->broken)
		end_copied(copy);
}

static void on_copied(void *request, ucs_status_t status, void *done)
{
	struct wire_copy *copy = done, **at = &copy->end->copies;

	while (*at != copy)
		at = &(*at)->next;
	*at = copy->next;
	ucp_request_free(request);
	finish_copy(copy, status);
}

/* A put completes when its source is free. Only a flush tells that it has arrived. */
static void *start_put(struct wire_copy *copy, const ucp_request_param_t *param)
{
	const ucp_request_param_t plain = { 0 };
	void *request = ucp_put_nbx(copy->end->ep, copy->local, copy->bytes, copy->remote,
				    (ucp_rkey_h)copy->key, &plain);

	if (UCS_PTR_IS_ERR(request))
		return request;
	if (request)
		ucp_request_free(request);
	return ucp_ep_flush_nbx(copy->end->ep, param);
}

void wire_copy(struct wire_copy *copy)
{
	IN_UCX(copy->end->wire);
	ucp_request_param_t param = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
		.cb.send = on_copied,
		.user_data = copy,
	};
	void *request;

	if (!end_is_usable(copy->end))
		return;
	request = copy->put ? start_put(copy, &param) :
			      ucp_get_nbx(copy->end->ep, copy->local, copy->bytes, copy->remote,
					  (ucp_rkey_h)copy->key, &param);
	if (!UCS_PTR_IS_PTR(request)) {
		finish_copy(copy, UCS_PTR_STATUS(request));
		return;
	}
	copy->request = request;
	copy->next = copy->end->copies;
	copy->end->copies = copy;
}

static bool pack_key(struct wire *wire, ucp_mem_h memory, void *packed, size_t room)
{
	size_t bytes;
	void *key;

	if (ucp_rkey_pack(wire->worker->context, memory, &key, &bytes) != UCS_OK)
		return false;
	if (bytes <= room)
		memcpy(packed, key, bytes);
	ucp_rkey_buffer_release(key);
	return bytes <= room;
}

struct wire_region *wire_expose(struct wire *wire, void *start, size_t bytes, void *packed,
				size_t room)
{
	IN_UCX(wire);
	ucp_mem_map_params_t params = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
		.address = start,
		.length = bytes,
	};
	ucp_mem_h memory;

	if (ucp_mem_map(wire->worker->context, &params, &memory) != UCS_OK)
		return NULL;
	if (pack_key(wire, memory, packed, room))
		return (struct wire_region *)memory;
	ucp_mem_unmap(wire->worker->context, memory);
	return NULL;
}

void wire_withdraw(struct wire *wire, struct wire_region *region)
{
	IN_UCX(wire);

	ucp_mem_unmap(wire->worker->context, (ucp_mem_h)region);
}

struct wire_key *wire_import(struct endpoint *end, const void *packed)
{
	IN_UCX(end->wire);
	ucp_rkey_h key;

	if (!end_is_usable(end) || ucp_ep_rkey_unpack(end->ep, packed, &key) != UCS_OK)
		return NULL;
	return (struct wire_key *)key;
}

void wire_forget(struct wire *wire, struct wire_key *key)
{
	IN_UCX(wire);

	ucp_rkey_destroy((ucp_rkey_h)key);
}

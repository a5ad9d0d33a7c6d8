// SPDX-License-Identifier: MIT
/* Preloaded: gives an answer that UCX's header allows, and that a healthy machine never gets. */
#include <ucp/api/ucp.h>

#ifdef ARM
ucs_status_t ucp_worker_arm(ucp_worker_h worker)
{
	(void)worker;
	return UCS_ERR_IO_ERROR;
}
#else
ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t *attr)
{
	(void)worker;
	attr->thread_mode = UCS_THREAD_MODE_SINGLE;
	return UCS_OK;
}
#endif

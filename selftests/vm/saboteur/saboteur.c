// SPDX-License-Identifier: GPL-2.0
/* Damages the guest's kernel on purpose, to show that the runner notices. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

static char *damage = "";
module_param(damage, charp, 0);

static int write_after_free(void)
{
	struct kmem_cache *cache = kmem_cache_create("saboteur", 64, 0, 0, NULL);
	char *object = cache ? kmem_cache_alloc(cache, GFP_KERNEL) : NULL;

	if (!object)
		return -ENOMEM;
	kmem_cache_free(cache, object);
	WRITE_ONCE(*object, 1);
	kmem_cache_free(cache, kmem_cache_alloc(cache, GFP_KERNEL));
	return 0;
}

static int leak_pin(void)
{
	struct page *page;

	return pin_user_pages_fast(current->mm->arg_start, 1, 0, &page) == 1 ? 0 : -EFAULT;
}

static int __init saboteur_init(void)
{
	int *nowhere = NULL;

	OPTIMIZER_HIDE_VAR(nowhere);
	WARN_ON(!strcmp(damage, "warning"));
	if (!strcmp(damage, "oops"))
		WRITE_ONCE(*nowhere, 1);
	if (!strcmp(damage, "panic"))
		panic("planted");
	if (!strcmp(damage, "use-after-free"))
		return write_after_free();
	if (!strcmp(damage, "pin"))
		return leak_pin();
	if (!strcmp(damage, "open"))
		return PTR_ERR_OR_ZERO(filp_open("/dev/shmem0", O_RDWR, 0));
	return 0;
}
module_init(saboteur_init);

MODULE_DESCRIPTION("Plants faults for the guest runner's tests");
MODULE_LICENSE("GPL");

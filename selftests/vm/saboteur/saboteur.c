// SPDX-License-Identifier: GPL-2.0
/* Damages the guest's kernel on purpose, to show that the runner notices. */
#include <linux/dma-mapping.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/platform_device.h>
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

/* Only a read, which the stock kernels' poisoning cannot see. */
static int read_past_end(void)
{
	char *object = kzalloc(24, GFP_KERNEL);

	if (!object)
		return -ENOMEM;
	OPTIMIZER_HIDE_VAR(object);
	READ_ONCE(object[24]);
	kfree(object);
	return 0;
}

/* Several, since a stale copy of a pointer can hide one. */
static void leak_memory(void)
{
	static void *object;
	int i;

	for (i = 0; i < 8; i++)
		WRITE_ONCE(object, kmalloc(1000, GFP_KERNEL));
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void invert_locks(void)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	lock_both(&first, &second);
	lock_both(&second, &first);
}

static void sleep_while_atomic(void)
{
	preempt_disable();
	might_sleep();
	preempt_enable();
}

/* Leaves one mapping, and ends another with the wrong length. */
static int misuse_dma(void)
{
	struct platform_device *owner = platform_device_register_simple("saboteur", 0, NULL, 0);
	struct page *pages = alloc_pages(GFP_KERNEL | GFP_DMA32, 1);
	dma_addr_t handle;
	int i;

	if (IS_ERR(owner) || !pages)
		return -ENOMEM;
	for (i = 0; i < 2; i++) {
		handle = dma_map_page(&owner->dev, pages + i, 0, PAGE_SIZE, DMA_TO_DEVICE);
		if (dma_mapping_error(&owner->dev, handle))
			return -EIO;
	}
	dma_unmap_page(&owner->dev, handle, PAGE_SIZE / 2, DMA_TO_DEVICE);
	return 0;
}

/* Lockdep comes first, as the other reports turn it off. */
static int provoke_detectors(void)
{
	invert_locks();
	sleep_while_atomic();
	leak_memory();
	return read_past_end() ?: misuse_dma();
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
	if (!strcmp(damage, "subtle"))
		return provoke_detectors();
	if (!strcmp(damage, "pin"))
		return leak_pin();
	if (!strcmp(damage, "open"))
		return PTR_ERR_OR_ZERO(filp_open("/dev/shmem0", O_RDWR, 0));
	return 0;
}
module_init(saboteur_init);

MODULE_DESCRIPTION("Plants faults for the guest runner's tests");
MODULE_LICENSE("GPL");

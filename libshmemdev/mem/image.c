// SPDX-License-Identifier: MIT
#include "mem/image.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct image image;

static struct {
	uintptr_t bias;
	const ElfW(Phdr) * header;
	int count;
} program;

static int take_first(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	program.bias = info->dlpi_addr;
	program.header = info->dlpi_phdr;
	program.count = info->dlpi_phnum;
	return 1;
}

static bool within(const void *address, size_t bytes, uintptr_t start, size_t size)
{
	size_t offset = (uintptr_t)address - start;

	return offset < size && bytes <= size - offset;
}

static const ElfW(Phdr) * find_header(uint32_t type)
{
	for (int i = 0; i < program.count; i++)
		if (program.header[i].p_type == type)
			return &program.header[i];
	return NULL;
}

static bool in_program(const void *address, size_t bytes)
{
	for (const ElfW(Phdr) *at = program.header; at < program.header + program.count; at++)
		if (at->p_type == PT_LOAD &&
		    within(address, bytes, program.bias + at->p_vaddr, at->p_memsz))
			return true;
	return false;
}

static void add_range(const ElfW(Phdr) * load)
{
	const ElfW(Phdr) *relro = find_header(PT_GNU_RELRO);
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	uintptr_t start = round_down(load->p_vaddr, page);
	uintptr_t loaded = round_up(load->p_vaddr + load->p_filesz, page);
	uintptr_t end = round_up(load->p_vaddr + load->p_memsz, page);
	struct image_range *range = &image.range[image.count];

	/* The loader has made these pages read-only. */
	if (relro && relro->p_vaddr >= start && relro->p_vaddr < end)
		start = round_down(relro->p_vaddr + relro->p_memsz, page);
	if (start >= end || image.count == IMAGE_RANGES)
		return;
	*range = (struct image_range){ (char *)(program.bias + start), end - start,
				       loaded > start ? loaded - start : 0 };
	image.count++;
	image.start = image.range[0].start;
	image.span = (size_t)(range->start - image.start) + range->size;
}

static uint64_t hash_build_id(const ElfW(Phdr) * notes)
{
	const unsigned char *at = (const unsigned char *)(program.bias + notes->p_vaddr);
	const unsigned char *end = at + notes->p_memsz;
	size_t align = notes->p_align == 8 ? 8 : 4;
	uint64_t hash = 0;

	while (at + sizeof(ElfW(Nhdr)) <= end) {
		const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;

		at += round_up(sizeof(*note) + note->n_namesz, align);
		if (note->n_type == NT_GNU_BUILD_ID && !memcmp(note + 1, "GNU", 4))
			for (size_t i = 0; i < note->n_descsz; i++)
				hash = hash_mix(hash, at[i]);
		at += round_up(note->n_descsz, align);
	}
	return hash;
}

/* A sanitizer would object to the red zones between constants. */
static __attribute__((no_sanitize("address"))) uint64_t hash_bytes(uint64_t hash, const char *at,
								   size_t bytes)
{
	typedef uint64_t __attribute__((aligned(1), may_alias)) word;

	for (; bytes >= sizeof(word); at += sizeof(word), bytes -= sizeof(word))
		hash = hash_mix(hash, *(const word *)at);
	while (bytes--)
		hash = hash_mix(hash, (uint8_t)*at++);
	return hash;
}

/* NULL if it cannot be read, or is the loader, as in "ld.so ./program". */
static char *map_executable(size_t *size)
{
	size_t headers = (size_t)program.count * sizeof(*program.header);
	int fd = open("/proc/thread-self/exe", O_RDONLY | O_CLOEXEC);
	struct stat status;
	size_t offset;
	char *file;

	if (fd < 0)
		return NULL;
	*size = fstat(fd, &status) ? 0 : (size_t)status.st_size;
	file = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (file == MAP_FAILED)
		return NULL;
	offset = ((const ElfW(Ehdr) *)file)->e_phoff;
	if (within((void *)offset, headers, 0, *size) &&
	    !memcmp(file + offset, program.header, headers))
		return file;
	munmap(file, *size);
	return NULL;
}

/*
 * Of what is loaded, less the ELF header, which stripping changes. The file is the better source:
 * in memory a debugger's breakpoints are in the code, and the loader's addresses in the data.
 */
static uint64_t hash_contents(void)
{
	size_t size = 0;
	char *file = map_executable(&size);
	uint64_t hash = 1;

	for (const ElfW(Phdr) *at = program.header; at < program.header + program.count; at++) {
		size_t skipped = at->p_offset ? 0 : min_u64(sizeof(ElfW(Ehdr)), at->p_filesz);
		const char *start = (const char *)(program.bias + at->p_vaddr);

		if (at->p_type != PT_LOAD)
			continue;
		if (file && within((void *)at->p_offset, at->p_filesz, 0, size))
			start = file + at->p_offset;
		else if ((at->p_flags & (PF_R | PF_W)) != PF_R)
			continue;
		hash = hash_bytes(hash, start + skipped, at->p_filesz - skipped);
	}
	if (file)
		munmap(file, size);
	return hash;
}

/* Equal sizes prove nothing about the order of variables, so this names the very executable. */
static uint64_t fingerprint(void)
{
	uint64_t hash = 0;

	for (int i = 0; !hash && i < program.count; i++)
		if (program.header[i].p_type == PT_NOTE)
			hash = hash_build_id(&program.header[i]);
	return hash_mix(hash ?: hash_contents(), image.span);
}

/*
 * dlopen() adds a library to the program's scope only after its constructors have run. A link
 * map serves as a handle in glibc, and dlopen(NULL) would draw a warning from static links.
 */
static bool loaded_with_program(void)
{
	void *map;
	Dl_info info;

	if (in_program(&image, 1))
		return true;
	return dladdr1(program.header, &info, &map, RTLD_DL_LINKMAP) &&
	       dlsym(map, "shmemx_backend_name");
}

void image_scan(void)
{
	dl_iterate_phdr(take_first, NULL);
	for (int i = 0; i < program.count; i++)
		if (program.header[i].p_type == PT_LOAD && (program.header[i].p_flags & PF_W))
			add_range(&program.header[i]);
	image.fingerprint = fingerprint();
	image.static_libc = !find_header(PT_INTERP);
	image.dlopened = !loaded_with_program();
}

static bool is_writable(const void *address, size_t bytes)
{
	for (int i = 0; i < image.count; i++)
		if (within(address, bytes, (uintptr_t)image.range[i].start, image.range[i].size))
			return true;
	return false;
}

bool image_loads_libraries(void)
{
	static const char name[] = "\0dlopen";
	const ElfW(Phdr) *header = find_header(PT_DYNAMIC);
	const ElfW(Dyn) *entry = header ? (const void *)(program.bias + header->p_vaddr) : NULL;
	uintptr_t names = 0;
	size_t bytes = 0;

	for (; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_STRTAB)
			names = entry->d_un.d_ptr;
		if (entry->d_tag == DT_STRSZ)
			bytes = entry->d_un.d_val;
	}
	/* On some machines the loader leaves the table's address as it was linked. */
	if (!in_program((const void *)names, bytes))
		names += program.bias;
	return image.dlopened || (names && memmem((const void *)names, bytes, name, sizeof(name)));
}

bool image_is_constant(const void *address, size_t bytes)
{
	return in_program(address, bytes) && !is_writable(address, 1);
}

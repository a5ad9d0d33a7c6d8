/* SPDX-License-Identifier: MIT */
/*
 * Every prototype of OpenSHMEM. Include <shmem.h>, not this file: it is read once for the plain
 * names and once for the profiling names, which SHMEMDEV_NAME() spells.
 */

#define SHMEMDEV_PLAIN(R, N, op, params, args) R SHMEMDEV_NAME(shmem##N##op) params;
#define SHMEMDEV_BOTH(R, N, op, params, args) \
	R SHMEMDEV_NAME(shmem##N##op) params; \
	R SHMEMDEV_NAME(shmem_ctx##N##op)(shmem_ctx_t ctx, SHMEMDEV_LIST params);

SHMEMDEV_BEGIN_DECLS

/* clang-format off */
/**
 * DOC: shmem_init(3) - start and end a PE's part in a job
 *
 * Every PE calls shmem_init() or shmem_init_thread() before it uses the library, and
 * shmem_finalize() when it is done. Both wait for all PEs. A program that no launcher has started
 * is a job of one PE.
 *
 * Errors: If the job cannot start, for example because a variable has a bad value or a ulimit is
 * too low, it ends with a line that gives the remedy. So does a job in which a PE exits without
 * shmem_finalize() while another waits for it. SHMEM_INFO=1 prints what a job was given.
 *
 * See: shmem_my_pe(), shmemx_init_attr(), docs/variables.md
 */

/**
 * shmem_init(), shmem_init_thread() - Join the job.
 * @requested: How threads will call the library: SHMEM_THREAD_SINGLE (there is one thread),
 *             SHMEM_THREAD_FUNNELED (only the main thread calls), SHMEM_THREAD_SERIALIZED (one at a
 *             time) or SHMEM_THREAD_MULTIPLE (any, at once). shmem_init() asks for
 *             SHMEM_THREAD_SERIALIZED.
 * @provided: Receives the level in force, which is never lower than @requested.
 *
 * Calls can nest, as when a library and its user both make one. Each needs its own
 * shmem_finalize(), and a nested call can raise the level.
 *
 * Return: shmem_init_thread() returns 0, or -1 if @requested is not one of the levels.
 */

/**
 * shmem_finalize() - Complete the caller's operations, and wait for all PEs.
 *
 * The call that matches the first shmem_init() also frees the heap, the teams and the contexts. The
 * process goes on, and may call shmem_init() again. MPI is left running.
 */

/**
 * shmem_global_exit() - End the whole job from one PE.
 * @status: The exit status of the job.
 *
 * It does not return: the caller ends as by exit(). The other PEs have their stdio streams flushed,
 * whatever they are doing, but their exit handlers may not run. The library also has this routine
 * under Open MPI's name, globalexit, which no header declares.
 *
 * Names: globalexit
 */

/**
 * shmem_query_initialized(), shmem_query_thread() - Ask about the library's state.
 * @initialized: Receives 1 between shmem_init() and the last shmem_finalize(), and otherwise 0.
 *             This may be asked at any time.
 * @provided: Receives the thread level.
 */

/**
 * start_pes() - The deprecated way to start. An exit with status 0 then finalizes by itself.
 * @npes: Ignored. The launcher decides the number of PEs.
 */
void SHMEMDEV_NAME(shmem_init)(void);
int SHMEMDEV_NAME(shmem_init_thread)(int requested, int *provided);
void SHMEMDEV_NAME(shmem_finalize)(void);
void SHMEMDEV_NAME(shmem_global_exit)(int status) __attribute__((__noreturn__));
void SHMEMDEV_NAME(shmem_query_initialized)(int *initialized);
void SHMEMDEV_NAME(shmem_query_thread)(int *provided);

/**
 * DOC: shmem_my_pe(3) - the caller's number, and the number of PEs
 *
 * Routines: shmem_my_pe, shmem_n_pes, _my_pe, _num_pes
 * Names: my_pe, num_pes
 *
 * The PEs of a job are numbered from 0, and keep their numbers. These routines only read a
 * variable, and most optimised builds inline them, so there is no need to save their results.
 *
 * _my_pe() and _num_pes() are deprecated names. The library also has Open MPI's my_pe and num_pes,
 * which no header declares.
 *
 * Return: shmem_my_pe() returns the caller's number, and shmem_n_pes() the number of PEs.
 *
 * Errors: A call before shmem_init() ends the process. After shmem_finalize() they answer as
 * before, with a warning.
 *
 * See: shmem_team_my_pe()
 */
int SHMEMDEV_NAME(shmem_my_pe)(void);
int SHMEMDEV_NAME(shmem_n_pes)(void);

/**
 * DOC: shmem_ptr(3) - reach another PE's memory by loads and stores
 *
 * These routines are local, and a bad address or PE number is no error in them.
 */

/**
 * shmem_ptr(), shmem_team_ptr() - Get a pointer to another PE's copy of a symmetric object.
 * @dest: The caller's address of the object.
 * @pe: The PE, by its number in the job or in @team.
 * @team: The team in which @pe counts.
 *
 * The pointer is valid until the object is freed. Stores through it are ordered by shmem_fence()
 * and shmem_quiet(), as puts are.
 *
 * Return: The pointer; or NULL if that PE is on another host, @pe is out of range, @dest is not
 * symmetric, or @team is SHMEM_TEAM_INVALID.
 */

/**
 * shmem_pe_accessible() - Tell whether a PE exists and runs the caller's executable.
 * @pe: Its number.
 *
 * Return: 1 if so, and otherwise 0. The heap of a PE that runs another executable can still be
 * reached, but not its globals and statics.
 */

/**
 * shmem_addr_accessible() - Tell whether puts and gets can reach an object on a PE.
 * @addr: The caller's address of the object.
 * @pe: The PE.
 *
 * Return: 1 if they can, and otherwise 0.
 */
int SHMEMDEV_NAME(shmem_pe_accessible)(int pe);
int SHMEMDEV_NAME(shmem_addr_accessible)(const void *addr, int pe);
void *SHMEMDEV_NAME(shmem_ptr)(const void *dest, int pe);

/**
 * DOC: shmem_info_get_version(3) - the version of the standard, and the library's name
 *
 * Routines: shmem_info_get_version, shmem_info_get_name
 *
 * @major: Receives 1, which is SHMEM_MAJOR_VERSION.
 * @minor: Receives 6, which is SHMEM_MINOR_VERSION.
 * @name: Room for SHMEM_MAX_NAME_LEN bytes. Receives "shmemdev", which is SHMEM_VENDOR_STRING.
 *
 * They may be called before shmem_init(). The release of shmemdev itself is printed by oshrun
 * --version, and by any job that has SHMEM_INFO=1.
 *
 * Errors: None.
 */
void SHMEMDEV_NAME(shmem_info_get_version)(int *major, int *minor);
void SHMEMDEV_NAME(shmem_info_get_name)(char *name);

/**
 * DOC: shmem_pcontrol(3) - the interface for profiling tools
 *
 * Routines: shmem_pcontrol
 * Names: pshmem
 *
 * @level: For a tool. By convention 0 or less turns profiling off, 1 turns it on, 2 also flushes
 *         the tool's buffers, and the tool defines what higher levels mean.
 *
 * The library's shmem_pcontrol() does nothing. It exists for a tool to replace.
 *
 * <pshmem.h> declares every routine of <shmem.h> again with a "p" before its name, such as
 * pshmem_long_put. The plain name is a weak alias of that. So a tool can define shmem_long_put, in
 * the program or by LD_PRELOAD, and call pshmem_long_put from it. Such a tool does not see the
 * extensions, calls from Fortran, or what -DSHMEMX_INLINE has compiled into the caller.
 *
 * Errors: None.
 *
 * See: shmemx_region_begin(), docs/profiling.md
 */
void SHMEMDEV_NAME(shmem_pcontrol)(int level, ...);

/**
 * DOC: shmem_malloc(3) - allocate and free symmetric memory
 *
 * All PEs make the same call with the same arguments, and each gets a block of its own. A PE names
 * another's block by its own address and that PE's number. Blocks start on a multiple of 64 bytes,
 * and their memory is taken at once unless SHMEMDEV_POPULATE=0. The heap grows as needed, up to
 * SHMEM_SYMMETRIC_SIZE. By default that is the PE's share of the host's memory.
 *
 * shmalloc(), shmemalign(), shrealloc() and shfree() are deprecated names.
 *
 * Completion: Each call includes a barrier of all PEs. So a new block can be used on any PE as soon
 * as the call returns, and no block is freed before all PEs have come to free it. Allocating 0
 * bytes and freeing NULL do nothing, and wait for nobody.
 *
 * Errors: If any PE lacks the memory, all get NULL, and one line says which limit was met. The job
 * ends if a block is freed twice, if an address outside the heap is freed, if PEs free different
 * blocks, or if one PE allocates while another is in a different collective. Some mistakes only get
 * a warning, unless the job runs under oshrun --check. If the PEs ask for different sizes, all get
 * the largest. An alignment that is no power of two is rounded up. Freeing an address inside a
 * block frees nothing.
 *
 * See: shmemx_space_malloc(), shmemx_shared_malloc(), docs/migrating.md
 */

/**
 * shmem_malloc(), shmem_malloc_with_hints(), shmem_calloc(), shmem_align(), shmalloc(),
 * shmemalign() - Allocate a block.
 * @size: Its length in bytes; for shmem_calloc(), that of one element.
 * @hints: 0, SHMEM_MALLOC_ATOMICS_REMOTE or SHMEM_MALLOC_SIGNAL_REMOTE. They change nothing.
 * @count: The number of elements. Only shmem_calloc() fills the block with zeros.
 * @alignment: A power of two, of which the address will be a multiple.
 *
 * Return: The block; or NULL if there is no room, or the length is 0.
 */

/**
 * shmem_realloc(), shrealloc() - Change a block's length, and keep as much of its data as fits.
 * @ptr: The block, or NULL to allocate one.
 * @size: The new length, or 0 to free it.
 *
 * Return: The block, which may have moved; or NULL. If there was no room, the old block stays.
 */

/**
 * shmem_free(), shfree() - Free a block.
 * @ptr: What an allocation returned, or NULL.
 */
void *SHMEMDEV_NAME(shmem_malloc)(size_t size);
void *SHMEMDEV_NAME(shmem_malloc_with_hints)(size_t size, long hints);
void *SHMEMDEV_NAME(shmem_calloc)(size_t count, size_t size);
void *SHMEMDEV_NAME(shmem_align)(size_t alignment, size_t size);
void *SHMEMDEV_NAME(shmem_realloc)(void *ptr, size_t size);
void SHMEMDEV_NAME(shmem_free)(void *ptr);

/**
 * DOC: shmem_team_my_pe(3) - ask about a team
 *
 * A team is an ordered set of PEs, which it numbers from 0. SHMEM_TEAM_WORLD has all PEs of the
 * job, and SHMEM_TEAM_SHARED those of the caller's host. These routines are local.
 *
 * Errors: SHMEM_TEAM_INVALID is allowed. The handle of a destroyed team ends the job, unless a
 * later split has given that handle to a new team.
 *
 * See: shmem_team_split_strided()
 */

/**
 * shmem_team_my_pe(), shmem_team_n_pes() - Tell the caller's number in a team, or the team's size.
 * @team: The team.
 *
 * Return: That number, or -1 for SHMEM_TEAM_INVALID.
 */

/**
 * shmem_team_translate_pe() - Tell what number a member of one team has in another.
 * @src_team: The team in which @src_pe counts.
 * @src_pe: The member.
 * @dest_team: The other team.
 *
 * Return: Its number there; or -1 if it is not in both, or either team is SHMEM_TEAM_INVALID.
 */

/**
 * shmem_team_get_config() - Read back what a team was made with.
 * @team: The team.
 * @config_mask: SHMEM_TEAM_NUM_CONTEXTS to ask for that field, or 0.
 * @config: Receives the fields that were asked for. It may be NULL only if @config_mask is 0.
 *
 * Return: 0, or -1 for SHMEM_TEAM_INVALID.
 */
int SHMEMDEV_NAME(shmem_team_my_pe)(shmem_team_t team);
int SHMEMDEV_NAME(shmem_team_n_pes)(shmem_team_t team);
int SHMEMDEV_NAME(shmem_team_get_config)(shmem_team_t team, long config_mask,
					 shmem_team_config_t *config);
int SHMEMDEV_NAME(shmem_team_translate_pe)(shmem_team_t src_team, int src_pe,
					   shmem_team_t dest_team);

/**
 * DOC: shmem_team_split_strided(3) - make and destroy teams
 *
 * All members of the parent call a split with the same numbers, also those that join no new team. A
 * PE can be in 1,023 teams at a time, the two predefined ones included, or fewer under tight
 * ulimits.
 *
 * Completion: A new team can be used as soon as the split returns.
 *
 * Errors: The job ends if the members pass different numbers, if a mask has SHMEM_TEAM_NUM_CONTEXTS
 * and its configuration is NULL, or if a predefined team is destroyed.
 *
 * See: shmem_team_my_pe(), shmemx_team_split_color(), shmemx_comm_split()
 */

/**
 * shmem_team_split_strided() - Make a team of evenly spaced members of another.
 * @parent_team: The team to choose from.
 * @start: The first member, by its number in the parent.
 * @stride: The step to the next. It may be negative, and 0 only if @size is 1.
 * @size: The number of members. The last must be in the parent too: numbers do not wrap around.
 * @config: Settings for the team, or NULL if @config_mask is 0.
 * @config_mask: SHMEM_TEAM_NUM_CONTEXTS if that field is set, or 0.
 * @new_team: Receives the team, or SHMEM_TEAM_INVALID on a PE that is not in it.
 *
 * Return: 0; or non-zero on all members, with no team made, if the parent is SHMEM_TEAM_INVALID,
 * the numbers do not fit it, or a member has no room for another team.
 */

/**
 * shmem_team_split_2d() - Lay a team out as a grid, and make a team of each row and each column.
 * @parent_team: Its member i is in row i / @xrange and column i % @xrange.
 * @xrange: The length of a row, from 1. The last row may be shorter.
 * @xaxis_config, @xaxis_mask, @yaxis_config, @yaxis_mask: As @config and @config_mask above.
 * @xaxis_team: Receives the caller's row.
 * @yaxis_team: Receives the caller's column.
 *
 * Return: As for shmem_team_split_strided().
 */

/**
 * shmem_team_destroy() - End a team. All its members call this.
 * @team: The team. SHMEM_TEAM_INVALID is ignored. Destroy its private contexts first; the others go
 *        with it.
 */
int SHMEMDEV_NAME(shmem_team_split_strided)(shmem_team_t parent_team, int start, int stride,
					    int size, const shmem_team_config_t *config,
					    long config_mask, shmem_team_t *new_team);
int SHMEMDEV_NAME(shmem_team_split_2d)(shmem_team_t parent_team, int xrange,
				       const shmem_team_config_t *xaxis_config, long xaxis_mask,
				       shmem_team_t *xaxis_team,
				       const shmem_team_config_t *yaxis_config, long yaxis_mask,
				       shmem_team_t *yaxis_team);
void SHMEMDEV_NAME(shmem_team_destroy)(shmem_team_t team);
void *SHMEMDEV_NAME(shmem_team_ptr)(shmem_team_t team, const void *dest, int pe);

/**
 * DOC: shmem_ctx_create(3) - make and destroy contexts
 *
 * A context is a flow of puts, gets and atomics with a fence and a quiet of its own, so that one
 * thread or stage need not wait for the transfers of another. Routines that take no context use
 * SHMEM_CTX_DEFAULT. These routines are local. A process can have 4,095 contexts, the default one
 * included.
 *
 * Errors: The job ends if the default context is destroyed, or a transfer or an atomic is given
 * SHMEM_CTX_INVALID. It also ends if the handle of a destroyed context is used, unless a new
 * context has been given that handle.
 *
 * See: shmem_quiet(), shmem_ctx_session_start()
 */

/**
 * shmem_ctx_create(), shmem_team_create_ctx() - Make a context.
 * @team: The team in which the context's PE numbers count. For shmem_ctx_create() it is
 *        SHMEM_TEAM_WORLD.
 * @options: 0, or an OR of SHMEM_CTX_PRIVATE (only the calling thread will use it),
 *           SHMEM_CTX_SERIALIZED (one thread at a time will), SHMEM_CTX_NOSTORE (its fence and
 *           quiet need not cover plain stores) and SHMEMX_CTX_HIGH_PRIORITY (its transfers go ahead
 *           of those of normal contexts in the engine, which docs/engine.md describes).
 * @ctx: Receives the context, or SHMEM_CTX_INVALID.
 *
 * Return: 0; or -1 if an option is unknown, @team is SHMEM_TEAM_INVALID, or there is no room.
 */

/**
 * shmem_ctx_destroy() - Complete a context's operations, and free it.
 * @ctx: The context. SHMEM_CTX_INVALID is ignored.
 */

/**
 * shmem_ctx_get_team() - Tell which team a context was made from.
 * @ctx: The context.
 * @team: Receives the team, or SHMEM_TEAM_INVALID.
 *
 * Return: 0, or -1 for SHMEM_CTX_INVALID.
 */
int SHMEMDEV_NAME(shmem_ctx_create)(long options, shmem_ctx_t *ctx);
int SHMEMDEV_NAME(shmem_team_create_ctx)(shmem_team_t team, long options, shmem_ctx_t *ctx);
void SHMEMDEV_NAME(shmem_ctx_destroy)(shmem_ctx_t ctx);
int SHMEMDEV_NAME(shmem_ctx_get_team)(shmem_ctx_t ctx, shmem_team_t *team);

/**
 * DOC: shmem_ctx_session_start(3) - batch a run of small operations
 *
 * Routines: shmem_ctx_session_start, shmem_ctx_session_stop
 *
 * @ctx: The context. SHMEM_CTX_INVALID is ignored.
 * @options: SHMEM_CTX_SESSION_BATCH, or 0 for a session that changes nothing.
 * @config, @config_mask: Hints, which are not used. Pass NULL and 0.
 *
 * Between the start and the stop, small puts, small non-blocking gets and atomics that fetch
 * nothing wait in a short queue, so that their cache misses overlap. That pays for long runs on
 * scattered addresses. With SHMEM_THREAD_MULTIPLE, only a context made with SHMEM_CTX_PRIVATE
 * batches. Nothing is batched under oshrun --check or --profile. To batch a whole program with no
 * change to its source, use oshrun --batch.
 *
 * Completion: Held operations are sent at the stop, at a fence or a quiet on @ctx, and when the
 * caller waits for another PE. They are not sent while the program only computes or spins on plain
 * loads. The stop does not wait for them to arrive: for that, call shmem_ctx_quiet().
 *
 * See: shmemx_long_ixput(), docs/tuning.md
 */
void SHMEMDEV_NAME(shmem_ctx_session_start)(shmem_ctx_t ctx, long options,
					    const shmem_ctx_session_config_t *config,
					    long config_mask);
void SHMEMDEV_NAME(shmem_ctx_session_stop)(shmem_ctx_t ctx);

/**
 * DOC: shmem_put(3) - copy data to another PE
 *
 * Routines: shmem_[ctx_]TYPE_put[_nbi], shmem_[ctx_]putSIZE[_nbi], shmem_[ctx_]putmem[_nbi],
 *   shmem_[ctx_]TYPE_p
 *
 * @dest: Where the data goes: the caller's address of a symmetric object.
 * @source: The data, in any memory of the caller.
 * @nelems: The number of elements, or for shmem_putmem() of bytes. It may be 0.
 * @value: The one element that a routine ending in _p writes.
 * @pe: The PE whose copy of @dest is written. It may be the caller.
 *
 * A put writes to another PE's memory, and that PE makes no call. In Fortran, the 8 of shmem_put8
 * counts bytes and not bits.
 *
 * Completion: On return @source may be changed, but the data may not have arrived. A routine that
 * ends in _nbi may also still be reading @source. After shmem_quiet() or shmem_barrier_all(), the
 * data has arrived and @source is free. Two puts can arrive in either order, unless they go to one
 * PE with shmem_fence() between them. The target is not told that data has come: for that, use
 * shmem_put_signal().
 *
 * Errors: The job ends if @pe is out of range, @dest is not symmetric, or the data would run past
 * the end of the symmetric memory. oshrun --check also finds a put that overruns its allocation.
 *
 * See: shmem_get(), shmem_iput(), shmemx_putmem_request()
 */

/**
 * DOC: shmem_get(3) - copy data from another PE
 *
 * Routines: shmem_[ctx_]TYPE_get[_nbi], shmem_[ctx_]getSIZE[_nbi], shmem_[ctx_]getmem[_nbi],
 *   shmem_[ctx_]TYPE_g
 *
 * @dest: Where the data goes, in any memory of the caller.
 * @source: The data: the caller's address of a symmetric object.
 * @nelems: The number of elements, or for shmem_getmem() of bytes. It may be 0.
 * @pe: The PE whose copy of @source is read. It may be the caller.
 *
 * A get reads another PE's memory, and that PE makes no call. It is not atomic: to read a word that
 * others are updating, use shmem_atomic_fetch(). In Fortran, the 8 of shmem_get8 counts bytes and
 * not bits.
 *
 * Return: A routine that ends in _g returns the one element that it has read.
 *
 * Completion: On return the data is in @dest. After a routine that ends in _nbi, it is there only
 * once shmem_quiet() or shmem_barrier_all() has returned; shmem_fence() is not enough.
 *
 * Errors: The job ends if @pe is out of range, @source is not symmetric, or the data would run past
 * the end of the symmetric memory. oshrun --check also finds a get that overruns its allocation.
 *
 * See: shmem_put(), shmem_iget(), shmemx_getmem_request()
 */

/**
 * DOC: shmem_iput(3) - copy evenly spaced elements or blocks to or from another PE
 *
 * Routines: shmem_[ctx_]TYPE_{iput,iget,ibput,ibget}, shmem_[ctx_]{iput,iget,ibput,ibget}SIZE
 *
 * @dest: The first element to write. For a put it is symmetric, and on PE @pe.
 * @source: The first element to read. For a get it is symmetric, and on PE @pe.
 * @dst: The distance in @dest from one element, or the start of one block, to the next. It counts
 *       elements, so 1 leaves no gaps between single ones.
 * @sst: The same in @source.
 * @nelems: The number of elements.
 * @bsize: The number of elements in a block.
 * @nblocks: The number of blocks.
 * @pe: The other PE.
 *
 * For each i below @nelems, `iput` and `iget` do dest[i * dst] = source[i * sst]. That moves a
 * column of a matrix. `ibput` and `ibget` move @bsize adjacent elements at each such place, as for
 * a tile.
 *
 * Completion: A get is complete on return. After a put, @source may be changed, and the data has
 * arrived once shmem_quiet() or shmem_barrier_all() has returned.
 *
 * Errors: The job ends if @pe is out of range, a remote element is not in symmetric memory, or the
 * strides overflow.
 *
 * See: shmem_put(), shmem_get(), shmemx_long_ixput()
 */

/**
 * DOC: shmem_put_signal(3) - copy data to another PE, and tell it
 *
 * Routines: shmem_[ctx_]TYPE_put_signal[_nbi], shmem_[ctx_]putSIZE_signal[_nbi],
 *   shmem_[ctx_]putmem_signal[_nbi]
 *
 * @dest: Where the data goes: the caller's address of a symmetric object.
 * @source: The data, in any memory of the caller.
 * @nelems: The number of elements, or for shmem_putmem_signal() of bytes. It may be 0.
 * @sig_addr: The signal: a symmetric uint64_t, outside @dest.
 * @sig_value: The operand of the update.
 * @sig_op: SHMEM_SIGNAL_SET to store @sig_value, or SHMEM_SIGNAL_ADD to add it.
 * @pe: The PE that gets the data and the signal.
 *
 * The data is written first, and then the signal is updated atomically. So a PE that sees the
 * update, in shmem_signal_wait_until(), can read the data. A sleeping receiver is woken at once.
 *
 * Completion: On return @source may be changed. After a routine that ends in _nbi, it may be
 * changed only once shmem_quiet() has returned. The signal shows only that this call's data has
 * arrived. To make it cover earlier puts too, call shmem_fence() before it.
 *
 * Errors: The job ends if @pe is out of range, @dest or @sig_addr is not symmetric, or @sig_op is
 * neither constant.
 *
 * See: shmem_put()
 */

/**
 * DOC: shmem_atomic_add(3) - add to an integer on a PE, atomically
 *
 * Routines: shmem_[ctx_]TYPE_atomic_{add,inc}, shmem_[ctx_]TYPE_atomic_fetch_{add,inc}[_nbi],
 *   shmem_TYPE_{add,inc,fadd,finc}
 *
 * @dest: The integer: the caller's address of a symmetric, naturally aligned object.
 * @value: What to add. `inc` adds 1. A sum that does not fit wraps around.
 * @fetch: Receives the old value. It is in any memory of the caller.
 * @pe: The PE whose copy of @dest is updated. It may be the caller.
 *
 * These routines add to @dest on PE @pe, which makes no call. No other atomic routine of the same
 * type can come between the read and the write, on any PE. Puts, and the program's own loads and
 * stores, have no such guarantee. The names without "atomic" are deprecated; `fadd` and `finc`
 * fetch.
 *
 * Return: The fetching routines, but for those that end in _nbi, return the value that @dest had
 * before the addition.
 *
 * Completion: A routine that returns a value is complete on return. The others, and the write to
 * @fetch, are complete after shmem_quiet() or shmem_barrier_all(). A PE that waits for @dest is
 * woken at once.
 *
 * Errors: The job ends if @pe is out of range or @dest is not symmetric. oshrun --check also finds
 * a misaligned @dest.
 *
 * See: shmem_atomic_swap(), shmem_atomic_and(), shmemx_float_atomic_add()
 */

/**
 * DOC: shmem_atomic_swap(3) - read, write or exchange a value on a PE, atomically
 *
 * Routines: shmem_[ctx_]TYPE_atomic_set, shmem_[ctx_]TYPE_atomic_{fetch,swap,compare_swap}[_nbi],
 *   shmem_TYPE_{set,fetch,swap,cswap}, shmem_swap
 *
 * @dest, @source: The object: the caller's address of one that is symmetric and naturally aligned.
 * @value: The new value.
 * @cond: What @dest must hold for `compare_swap` to write @value.
 * @fetch: Receives the old value. It is in any memory of the caller.
 * @pe: The PE whose copy of the object is used. It may be the caller.
 *
 * `set` writes the object, `fetch` reads it, and `swap` does both in one step. `compare_swap` is a
 * swap that writes only if the object equals @cond. Each is atomic against all atomic routines of
 * the same type, on any PE, but not against puts or the program's own stores. The names without
 * "atomic" are deprecated; `cswap` is `compare_swap`.
 *
 * Return: `fetch`, `swap` and `compare_swap`, but for those that end in _nbi, return the value that
 * the object had. So `compare_swap` has written if it returns @cond.
 *
 * Completion: A routine that returns a value is complete on return. The others, and the write to
 * @fetch, are complete after shmem_quiet() or shmem_barrier_all(). A PE that waits for @dest is
 * woken at once.
 *
 * Errors: The job ends if @pe is out of range or the object is not symmetric. oshrun --check also
 * finds a misaligned one.
 *
 * See: shmem_atomic_add(), shmem_wait_until(), shmem_set_lock()
 */

/**
 * DOC: shmem_atomic_and(3) - change bits of an integer on a PE, atomically
 *
 * Routines: shmem_[ctx_]TYPE_atomic_{and,or,xor}, shmem_[ctx_]TYPE_atomic_fetch_{and,or,xor}[_nbi]
 *
 * @dest: The integer: the caller's address of a symmetric, naturally aligned object.
 * @value: The other operand.
 * @fetch: Receives the old value. It is in any memory of the caller.
 * @pe: The PE whose copy of @dest is updated. It may be the caller.
 *
 * These routines do dest &= value, dest |= value or dest ^= value on PE @pe. Each is atomic against
 * all atomic routines of the same type, on any PE. The forms for int, long and longlong are not in
 * the standard.
 *
 * Return: The fetching routines, but for those that end in _nbi, return the value that @dest had
 * before.
 *
 * Completion: A routine that returns a value is complete on return. The others, and the write to
 * @fetch, are complete after shmem_quiet() or shmem_barrier_all().
 *
 * Errors: The job ends if @pe is out of range or @dest is not symmetric. oshrun --check also finds
 * a misaligned @dest.
 *
 * See: shmem_atomic_add(), shmem_atomic_swap()
 */
SHMEMDEV_RMA_TYPES(SHMEMDEV_RMA, SHMEMDEV_BOTH)
SHMEMDEV_RMA_SIZES(SHMEMDEV_SIZED_RMA, SHMEMDEV_BOTH)
SHMEMDEV_CONTIGUOUS(SHMEMDEV_BOTH, , void, mem)
SHMEMDEV_AMO_TYPES(SHMEMDEV_AMO, SHMEMDEV_BOTH)
SHMEMDEV_EXTENDED_AMO_TYPES(SHMEMDEV_EXTENDED_AMO, SHMEMDEV_BOTH)
SHMEMDEV_BITWISE_AMO_TYPES(SHMEMDEV_BITWISE_AMO, SHMEMDEV_BOTH)

/**
 * DOC: shmem_signal_wait_until(3) - wait for, read and update signals
 *
 * A signal is a symmetric uint64_t by which one PE tells another that something is ready. Use only
 * these routines and shmem_put_signal() on it while others may update it.
 *
 * Errors: The job ends if @pe is out of range, a remote @sig_addr is not symmetric, or @cmp is no
 * comparison. A long wait is reported, and SHMEMDEV_TIMEOUT limits it.
 *
 * See: shmem_wait_until(), shmemx_uint64_wait_until_timed()
 */

/**
 * shmem_signal_wait_until(), shmem_signal_fetch() - Wait for the caller's own signal, or read it.
 * @sig_addr: The signal.
 * @cmp: How the signal must compare with @cmp_value: SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_LT,
 *       SHMEM_CMP_LE, SHMEM_CMP_GT or SHMEM_CMP_GE.
 * @cmp_value: The right side of the comparison.
 *
 * Return: The value that ended the wait, or for shmem_signal_fetch() the present one.
 *
 * Completion: The data of each put whose signal has been seen can be read.
 */

/**
 * shmem_[ctx_]signal_add(), shmem_[ctx_]signal_set() - Update a PE's signal atomically, with no
 * data.
 * @sig_addr: The caller's address of the signal.
 * @sig_value: What to add or store.
 * @pe: The signal's owner.
 *
 * Completion: The update has arrived after shmem_quiet(). It can overtake earlier puts, unless
 * shmem_fence() lies between.
 */
SHMEMDEV_BOTH(void, , _signal_add, (uint64_t *sig_addr, uint64_t sig_value, int pe), ())
SHMEMDEV_BOTH(void, , _signal_set, (uint64_t *sig_addr, uint64_t sig_value, int pe), ())
uint64_t SHMEMDEV_NAME(shmem_signal_fetch)(const uint64_t *sig_addr);
uint64_t SHMEMDEV_NAME(shmem_signal_wait_until)(uint64_t *sig_addr, int cmp, uint64_t cmp_value);

/**
 * DOC: shmem_wait_until(3) - wait until a variable of this PE meets a condition
 *
 * Routines: shmem_TYPE_wait_until, shmem_TYPE_test, shmem_TYPE_wait, shmem_wait_until, shmem_wait
 *
 * @ivar: The caller's own copy of a symmetric variable, which other PEs update.
 * @cmp: How the variable must compare with @cmp_value: SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_LT,
 *       SHMEM_CMP_LE, SHMEM_CMP_GT or SHMEM_CMP_GE.
 * @cmp_value: The right side of the comparison.
 *
 * `wait_until` returns when the comparison holds, and `test` looks once. The deprecated `wait` is
 * `wait_until` with SHMEM_CMP_NE.
 *
 * A waiting thread spins briefly and then sleeps. An atomic or a signal wakes it at once. A plain
 * put is noticed at its next look, up to 20 ms later.
 *
 * Return: `test` returns 1 if the comparison holds, and otherwise 0.
 *
 * Completion: If another PE puts data here, calls shmem_fence(), and then updates @ivar, a caller
 * that has seen the update also sees that data.
 *
 * Errors: The job ends if @cmp is no comparison. The job's first wait of more than a minute is
 * reported, and a wait that passes SHMEMDEV_TIMEOUT ends the job. A loop that calls `test` is not a
 * wait, so neither applies to it.
 *
 * See: shmem_wait_until_all(), shmem_signal_wait_until(), shmemx_long_wait_until_timed()
 */

/**
 * DOC: shmem_wait_until_all(3) - wait until all, any or some elements of an array meet a condition
 *
 * Routines: shmem_TYPE_{wait_until,test}_{all,any,some}[_vector]
 *
 * @ivars: The caller's own copy of a symmetric array, which other PEs update.
 * @nelems: Its length.
 * @indices: Room for @nelems numbers. Receives the indices of the elements that meet the condition.
 * @status: NULL to look at every element; or @nelems flags, of which a non-zero one leaves its
 *          element out.
 * @cmp: The comparison, as in shmem_wait_until().
 * @value: The right side of the comparison. The _vector routines take one for each element.
 *
 * The `wait_until` routines return when all elements meet the condition, or with `any` and `some`
 * when at least one does. The `test` routines look once. If no element is left to look at, each
 * returns at once.
 *
 * Return: `test_all` returns 1 if all meet the condition or none is left to look at, and otherwise
 * 0. The `any` routines return the index of an element that meets it, or SIZE_MAX if there is none.
 * The `some` routines return how many numbers they have written to @indices.
 *
 * Errors: As for shmem_wait_until().
 */
SHMEMDEV_WAIT_TYPES(SHMEMDEV_WAIT, SHMEMDEV_PLAIN)
SHMEMDEV_WAIT_TYPES(SHMEMDEV_WAIT_SET, SHMEMDEV_PLAIN)

/**
 * DOC: shmem_quiet(3) - order and complete puts, gets and atomics
 *
 * These routines act on the caller's operations on one context, and no other PE takes part.
 * SHMEM_CTX_INVALID is ignored. On one host most operations are complete when their calls return,
 * so a program that lacks these calls can work there and fail on a cluster, or with oshrun --batch.
 *
 * Errors: The job ends if the context has been destroyed, or a listed PE is out of range.
 *
 * See: shmem_barrier_all(), shmem_put_signal(), docs/guide.md
 */

/**
 * shmem_[ctx_]fence() - Keep later writes to a PE behind earlier writes to the same PE.
 *
 * It orders puts, atomics, signals and plain stores to symmetric memory. It does not order writes
 * to different PEs, nor the results of non-blocking gets and fetches.
 *
 * Completion: The earlier operations may still be under way on return.
 */

/**
 * shmem_[ctx_]quiet(), shmem_[ctx_]pe_quiet() - Wait until all earlier operations are complete.
 * @target_pes: The PEs whose operations must be complete. This library completes the others' too.
 * @npes: The length of that list. With 0, nothing is done.
 *
 * Completion: On return, puts and atomics can be seen by every PE, the results of non-blocking gets
 * and fetches have arrived, and all their buffers are free.
 */
void SHMEMDEV_NAME(shmem_fence)(void);
void SHMEMDEV_NAME(shmem_ctx_fence)(shmem_ctx_t ctx);
void SHMEMDEV_NAME(shmem_quiet)(void);
void SHMEMDEV_NAME(shmem_ctx_quiet)(shmem_ctx_t ctx);
SHMEMDEV_BOTH(void, , _pe_quiet, (const int *target_pes, size_t npes), ())

/**
 * DOC: shmem_set_lock(3) - a lock that one PE of the job holds at a time
 *
 * Routines: shmem_set_lock, shmem_test_lock, shmem_clear_lock
 *
 * @lock: A symmetric long that starts as 0 on every PE, and that only these routines touch.
 *
 * shmem_set_lock() waits for the lock, and waiters get it in the order in which they came. The
 * exception is a job on several hosts that is set to survive deaths, where they get it in any
 * order. shmem_test_lock() takes it only if it is free. shmem_clear_lock() gives it up. A holder
 * must not set it again.
 *
 * Return: shmem_test_lock() returns 0 if it has taken the lock, and 1 if the lock was held.
 *
 * Completion: shmem_clear_lock() first completes the caller's operations on the default context, so
 * the next holder sees them.
 *
 * Errors: The job ends if @lock is not symmetric, is found to be corrupt, or is cleared while no PE
 * holds it. The report of a long wait names the holder, and spells out a deadlock. oshrun --check
 * finds a PE that clears another's lock.
 *
 * See: shmemx_set_lock_timed(), shmemx_sem_wait()
 */
void SHMEMDEV_NAME(shmem_set_lock)(long *lock);
int SHMEMDEV_NAME(shmem_test_lock)(long *lock);
void SHMEMDEV_NAME(shmem_clear_lock)(long *lock);

/**
 * DOC: shmem_barrier_all(3) - wait for all PEs, or for all members of a team
 *
 * Routines: shmem_barrier_all, shmem_sync_all, shmem_team_sync, shmem_barrier, shmem_sync
 *
 * @team: The team, all of whose members call.
 *
 * No caller returns until all have called. shmem_barrier_all() and shmem_sync_all() are for all PEs
 * of the job. The deprecated shmem_barrier() and shmem_sync() are for an active set. In C11 and
 * C++, shmem_sync(team) is shmem_team_sync().
 *
 * Return: shmem_team_sync() returns 0, or an error as shmem_broadcast() does.
 *
 * Completion: A barrier first completes the caller's operations on the default context, as
 * shmem_quiet() does. So afterwards every caller sees the puts and atomics of all. A sync completes
 * no puts or atomics, and makes only the callers' plain stores visible. Other contexts need their
 * own shmem_ctx_quiet() before either.
 *
 * Errors: The job ends if another member is in a different collective, with a line that names both
 * calls. A shmem_free() that meets shmem_barrier_all() or shmem_sync_all() only gets a warning,
 * unless the job runs under oshrun --check. The job's first wait of more than a minute is reported,
 * with the PEs that have not arrived.
 *
 * See: shmemx_barrier_arrive(), shmemx_team_sync_nbi()
 */

/**
 * DOC: shmem_broadcast(3) - copy data from one member of a team to all
 *
 * Routines: shmem_TYPE_broadcast, shmem_broadcastmem, shmem_broadcastSIZE
 *
 * @team: The team. All its members call, with the same @nelems and @PE_root.
 * @dest: Receives the data, also on the root. On a team it may be the same as @source. The two must
 *        not overlap in part.
 * @source: The data, which is read on the root.
 * @nelems: The number of elements, or for shmem_broadcastmem() of bytes.
 * @PE_root: The sender, by its number in the team or the active set.
 *
 * The sized routines are deprecated. They run on an active set, and leave the root's @dest as it
 * was.
 *
 * The standard wants both buffers of a collective to be symmetric. On a team this library takes any
 * memory, provided that each buffer is either the same symmetric object on all members, or
 * symmetric on none.
 *
 * Return: The routines on a team return 0; -1, with a warning, for SHMEM_TEAM_INVALID;
 * SHMEMX_ERR_PE_FAILED if a member has died in a job that survives; or SHMEMX_ERR_COMM if the
 * team's communicator has failed.
 *
 * Completion: On return the caller's @dest has the data, and its @source may be changed. Other
 * members may not have finished. Unlike a barrier, a collective that moves data need not complete
 * the caller's earlier puts.
 *
 * Errors: The job ends if the members disagree on the call, the count, the root or a symmetric
 * @dest, or if the root is out of range. Buffers that overlap in part give a warning, unless
 * the result is still sure to be right. In checked mode the warning is an error.
 *
 * See: shmemx_broadcastmem_nbi(), shmemx_scattermem()
 */

/**
 * DOC: shmem_collect(3) - give every member of a team the blocks of all
 *
 * Routines: shmem_TYPE_{collect,fcollect}, shmem_{collect,fcollect}mem,
 *   shmem_{collect,fcollect}SIZE
 *
 * @team: The team, all of whose members call.
 * @dest: Receives all blocks, packed in the order of the members.
 * @source: The caller's block. It may be that block's own place in @dest, and no other part of it.
 * @nelems: Its length in elements, or for the `mem` routines in bytes. In `fcollect` it is the same
 *          on all members. In `collect` it may differ, which takes longer.
 *
 * MPI calls this an allgather. The sized routines are deprecated, and run on an active set. The
 * buffers can be any memory that shmem_broadcast() takes.
 *
 * Return: 0, or an error as for shmem_broadcast().
 *
 * Completion: On return the caller's @dest is complete, and its @source may be changed.
 *
 * Errors: The job ends if the members disagree on the call, or in `fcollect` on the count. A
 * @source elsewhere in @dest gives a warning, unless the result is still sure to be right. In
 * checked mode the warning is an error.
 *
 * See: shmemx_allgathervmem(), shmemx_gathermem()
 */

/**
 * DOC: shmem_alltoall(3) - send a different block from every member of a team to every member
 *
 * Routines: shmem_TYPE_{alltoall,alltoalls}, shmem_{alltoall,alltoalls}mem,
 *   shmem_{alltoall,alltoalls}SIZE
 *
 * @team: The team. All its members call, with the same count and strides.
 * @dest: Receives one block from each member. Block i comes from member i.
 * @source: One block for each member. Block i goes to member i. It must not overlap @dest.
 * @dst, @sst: For `alltoalls`, the distance from one element to the next in @dest and in @source.
 *             They count elements, and are 1 or more.
 * @nelems: The length of one block in elements, or for the `mem` routines in bytes.
 *
 * The sized routines are deprecated, and run on an active set. The buffers can be any memory that
 * shmem_broadcast() takes.
 *
 * Return: 0, or an error as for shmem_broadcast().
 *
 * Completion: On return the caller's @dest is complete, and its @source may be changed.
 *
 * Errors: The job ends if the members disagree on the call or the count, or a stride is below 1.
 * Buffers that overlap give a warning, unless the result is still sure to be right. They end the
 * job in checked mode, and in `alltoall` if @dest is not symmetric. The buffers of `alltoalls` may
 * interleave, so it notices only a @dest that is the same as @source.
 *
 * See: shmemx_alltoallvmem()
 */

/**
 * DOC: shmem_reduce(3) - combine the arrays of a team's members, element by element
 *
 * Routines: shmem_TYPE_OP_reduce, shmem_TYPE_sum_{inscan,exscan}, shmem_TYPE_OP_to_all
 *
 * @team: The team. All its members call, with the same @nelems.
 * @dest: Receives the result. It may be the same as @source.
 * @source: The caller's array.
 * @nelems, @nreduce: The length of each array.
 * @pWrk: A work array, which this library does not use.
 *
 * A reduction gives every member the same result: element i is OP over element i of all members. An
 * inscan gives each member the sum over itself and the members before it. An exscan leaves the
 * member itself out, so the first gets zeros. The `to_all` routines are deprecated, and run on an
 * active set.
 *
 * Floating-point numbers are combined in an order that depends only on which members share a host.
 * So a reduction gives the same bits on every member, and in every run that spreads the PEs over
 * hosts in the same way. Signed sums and products wrap around. The buffers can be any memory that
 * shmem_broadcast() takes.
 *
 * Return: 0, or an error as for shmem_broadcast().
 *
 * Completion: On return the caller's @dest has the result, and its @source may be changed.
 *
 * Errors: The job ends if the members disagree on the call or the count, or if the buffers overlap
 * in part.
 *
 * See: shmemx_reduce()
 */
void SHMEMDEV_NAME(shmem_barrier_all)(void);
void SHMEMDEV_NAME(shmem_sync_all)(void);
int SHMEMDEV_NAME(shmem_team_sync)(shmem_team_t team);
SHMEMDEV_RMA_TYPES(SHMEMDEV_MOVES, SHMEMDEV_PLAIN)
SHMEMDEV_TEAM_MOVES(SHMEMDEV_PLAIN, , void, mem)
SHMEMDEV_BITWISE_REDUCE_TYPES(SHMEMDEV_BITWISE_REDUCE, SHMEMDEV_PLAIN)
SHMEMDEV_RMA_TYPES(SHMEMDEV_ORDERED_REDUCE, SHMEMDEV_PLAIN)
SHMEMDEV_ARITHMETIC_TYPES(SHMEMDEV_ARITHMETIC_REDUCE, SHMEMDEV_PLAIN)

/* Deprecated. The parentheses keep the C11 generics of the same names away. */
void SHMEMDEV_NAME(start_pes)(int npes);
int SHMEMDEV_NAME(_my_pe)(void);
int SHMEMDEV_NAME(_num_pes)(void);
void *SHMEMDEV_NAME(shmalloc)(size_t size);
void *SHMEMDEV_NAME(shmemalign)(size_t alignment, size_t size);
void *SHMEMDEV_NAME(shrealloc)(void *ptr, size_t size);
void SHMEMDEV_NAME(shfree)(void *ptr);
long (SHMEMDEV_NAME(shmem_swap))(long *dest, long value, int pe);
void (SHMEMDEV_NAME(shmem_wait))(long *ivar, long cmp_value);
void (SHMEMDEV_NAME(shmem_wait_until))(long *ivar, int cmp, long cmp_value);
void SHMEMDEV_NAME(shmem_barrier)(SHMEMDEV_ACTIVE_SET, long *pSync);
void (SHMEMDEV_NAME(shmem_sync))(SHMEMDEV_ACTIVE_SET, long *pSync);
SHMEMDEV_AMO_TYPES(SHMEMDEV_OLD_AMO, SHMEMDEV_PLAIN)
SHMEMDEV_EXTENDED_AMO_TYPES(SHMEMDEV_OLD_EXTENDED_AMO, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_INTEGER_TYPES(SHMEMDEV_OLD_WAIT, SHMEMDEV_PLAIN)
SHMEMDEV_ACTIVE_SET_SIZES(SHMEMDEV_SET_MOVES, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_INTEGER_TYPES(SHMEMDEV_BITWISE_TO_ALL, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_ORDERED_TYPES(SHMEMDEV_ORDERED_TO_ALL, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_ARITHMETIC_TYPES(SHMEMDEV_ARITHMETIC_TO_ALL, SHMEMDEV_PLAIN)

/**
 * DOC: shmem_udcflush(3) - cache routines of old programs, which do nothing
 *
 * Routines: shmem_{set,clear}_cache_[line_]inv, shmem_udcflush[_line]
 *
 * @dest: Ignored.
 *
 * The standard has removed these routines. Memory is coherent, so there is nothing for them to do,
 * and calls to them can be deleted.
 *
 * Errors: None.
 */
void SHMEMDEV_NAME(shmem_clear_cache_inv)(void);
void SHMEMDEV_NAME(shmem_set_cache_inv)(void);
void SHMEMDEV_NAME(shmem_clear_cache_line_inv)(void *dest);
void SHMEMDEV_NAME(shmem_set_cache_line_inv)(void *dest);
void SHMEMDEV_NAME(shmem_udcflush)(void);
void SHMEMDEV_NAME(shmem_udcflush_line)(void *dest);
/* clang-format on */

SHMEMDEV_END_DECLS

#undef SHMEMDEV_PLAIN
#undef SHMEMDEV_BOTH

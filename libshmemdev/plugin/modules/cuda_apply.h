/* SPDX-License-Identifier: MIT */
/*
 * The plug-in's one kernel, which the driver compiles: atomic_apply() on a word of GPU memory.
 * The numbers that @kind is compared with are those of enum op_kind.
 */
#ifndef SHMEMDEV_CUDA_APPLY_H
#define SHMEMDEV_CUDA_APPLY_H

/* clang-format off */
#define APPLY_IF(kind, wide_instruction, narrow_instruction) \
	"setp.eq.and.u32 p, kind, " #kind ", wide;\n@p " wide_instruction ";\n" \
	"setp.eq.and.u32 p, kind, " #kind ", !wide;\n@p " narrow_instruction ";\n"
#define APPLY_ATOM(kind, name) \
	APPLY_IF(kind, "atom.acq_rel.sys." name "64 old, [word], operand", \
		 "atom.acq_rel.sys." name "32 old32, [word], operand32")

static const char apply_ptx[] =
	".version 6.3\n.target sm_70\n.address_size 64\n"
	".visible .entry apply(.param .u64 a0, .param .u64 a1, .param .u32 a2, .param .u32 a3,\n"
	"                      .param .u64 a4, .param .u64 a5)\n{\n"
	".reg .pred p, wide;\n"
	".reg .b64 word, result, operand, cond, old;\n"
	".reg .b32 kind, bytes, operand32, cond32, old32;\n"
	"ld.param.u64 word, [a0];\nld.param.u64 result, [a1];\n"
	"ld.param.u32 kind, [a2];\nld.param.u32 bytes, [a3];\n"
	"ld.param.u64 operand, [a4];\nld.param.u64 cond, [a5];\n"
	"cvt.u32.u64 operand32, operand;\ncvt.u32.u64 cond32, cond;\n"
	"setp.eq.u32 wide, bytes, 8;\nmov.b64 old, 0;\nmov.b32 old32, 0;\n"
	APPLY_IF(0, "st.release.sys.b64 [word], operand", "st.release.sys.b32 [word], operand32")
	APPLY_IF(2, "ld.acquire.sys.b64 old, [word]", "ld.acquire.sys.b32 old32, [word]")
	APPLY_ATOM(3, "exch.b")
	APPLY_IF(4, "atom.acq_rel.sys.cas.b64 old, [word], cond, operand",
		 "atom.acq_rel.sys.cas.b32 old32, [word], cond32, operand32")
	APPLY_ATOM(5, "add.u") APPLY_ATOM(6, "and.b") APPLY_ATOM(7, "or.b") APPLY_ATOM(8, "xor.b")
	"@!wide cvt.u64.u32 old, old32;\n"
	"st.u64 [result], old;\n"
	"ret;\n}\n";
/* clang-format on */

#endif

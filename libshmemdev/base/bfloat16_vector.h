/* SPDX-License-Identifier: MIT */
/*
 * The sum or average of two vectors of bfloat16, for any width. It is included once for each, with:
 *
 *	STEP    the name of the function to define
 *	WIDTH   the bytes of a vector
 *	TARGET  the function's attributes
 *	ADD     a statement that sets its first argument to the sum of the others, which are floats
 *	ROUND   optional: a function that does the rounding below with the unit's own instructions
 *
 * Each 32-bit lane holds two numbers. A shift makes a float of one and a mask of the other, so nothing
 * moves between lanes. The sums are then cut into the 16 bits that are kept and the 16 that are
 * dropped, so that each instruction of the rounding serves both numbers. A NaN needs no care: it is
 * quiet, and its dropped bits are those of an operand or of the default NaN, which are zero.
 */
ALWAYS_INLINE TARGET void STEP(char *out, char *copy, const char *a, const char *b, bool averages)
{
	typedef uint16_t numbers __attribute__((vector_size(WIDTH)));
	typedef uint32_t lanes __attribute__((vector_size(WIDTH), aligned(2), may_alias));
	typedef float floats __attribute__((vector_size(WIDTH)));
	lanes x = *(const lanes *)a, y = *(const lanes *)b;
	floats low, high;
	numbers kept;

	ADD(low, (floats)(x << 16), (floats)(y << 16));
	ADD(high, (floats)(x & 0xffff0000), (floats)(y & 0xffff0000));
	if (averages) {
		low *= 0.5F;
		high *= 0.5F;
	}
#ifdef ROUND
	kept = (numbers)ROUND(low, high);
#else
	numbers dropped = (numbers)(((lanes)low & 0xffff) | (lanes)high << 16);

	kept = (numbers)((lanes)low >> 16 | ((lanes)high & 0xffff0000));
	/* An odd number's last bit tips a tie upwards. A true comparison gives -1. */
	kept -= (numbers)((dropped | (kept & 1)) > 0x8000);
#endif
	*(lanes *)out = *(lanes *)copy = (lanes)kept;
}

#undef STEP
#undef WIDTH
#undef TARGET
#undef ADD
#undef ROUND

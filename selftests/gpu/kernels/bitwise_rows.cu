// SPDX-License-Identifier: MIT
/* The collectives of the types that have bitwise reductions too. */
#include "collectives.hpp"

/* clang-format off */
#define TYPED(N, T) FUNCTIONS(of_##N, N##_, , T, BITWISE)
#define TYPED_ROW(N, T) ROW(N, T, XOR)

BITWISE_TYPES(TYPED)

const std::vector<collective_row> bitwise_rows = { BITWISE_TYPES(TYPED_ROW) };
/* clang-format on */

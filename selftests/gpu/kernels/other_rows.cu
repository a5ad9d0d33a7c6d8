// SPDX-License-Identifier: MIT
/* The collectives of the other types, and of bytes. */
#include "collectives.hpp"

/* clang-format off */
#define TYPED(N, T) FUNCTIONS(of_##N, N##_, , T, ARITHMETIC)
#define TYPED_ROW(N, T) ROW(N, T, MIN)

OTHER_TYPES(TYPED)
FUNCTIONS(of_mem, , mem, void, MOVES)

const std::vector<collective_row> other_rows = { OTHER_TYPES(TYPED_ROW) ROW(mem, char, ALLTOALL) };
/* clang-format on */

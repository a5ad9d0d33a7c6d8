/* SPDX-License-Identifier: MIT */
#include "halves.hpp"

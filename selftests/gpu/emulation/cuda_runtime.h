/* SPDX-License-Identifier: MIT */
#include "runtime.hpp"

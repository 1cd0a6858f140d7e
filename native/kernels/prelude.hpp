// All that the shared kernel source needs from outside. A target includes this before it turns on
// its instructions, so no function that the linker shares between targets is compiled with them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "core/stream.hpp"
#include "kernels/kernel.hpp"

// Stands in for <stdio.h>, <stdlib.h>, <string.h>, <time.h> and <assert.h>. What a kernel can call
// of them is built into NVRTC.
#pragma once

#include <gpukit_std/integers.cuh>

#ifndef EXIT_SUCCESS
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#endif

// From <sys/types.h>, which <stdlib.h> brings along on Linux.
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;

namespace std {
using ::abs;
using ::clock;
using ::clock_t;
using ::free;
using ::labs;
using ::llabs;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
}  // namespace std

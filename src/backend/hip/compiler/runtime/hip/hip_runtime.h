// hiprtc has all that a kernel can use of HIP built in. To include this marks a source as HIP.
#pragma once

#define __GPUKIT_HIP_HEADER__ 1

// Defines GPUKIT_ASAN and GPUKIT_TSAN under those sanitizers, which GCC and Clang tell differently.
#pragma once

#ifdef __has_feature
#define GPUKIT_HAS_FEATURE(name) __has_feature(name)
#else
#define GPUKIT_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || GPUKIT_HAS_FEATURE(address_sanitizer)
#define GPUKIT_ASAN
#endif
#if defined(__SANITIZE_THREAD__) || GPUKIT_HAS_FEATURE(thread_sanitizer)
#define GPUKIT_TSAN
#endif

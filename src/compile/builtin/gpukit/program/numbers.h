// In place of cuBLAS and its kin: the types of numbers that they would bring along, and the handles
// that stand in structs which kernels use too. The real headers agree, and may be included as well.
#pragma once

#include <stdint.h>

#if __has_include(<cuComplex.h>)
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
#elif defined(__HIP__)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

typedef float cufftReal;
typedef double cufftDoubleReal;
typedef int cufftHandle;
typedef struct cublasContext* cublasHandle_t;
typedef struct cublasLtContext* cublasLtHandle_t;
typedef struct cudnnContext* cudnnHandle_t;
typedef struct curandGenerator_st* curandGenerator_t;
typedef struct cusolverDnContext* cusolverDnHandle_t;
typedef struct cusparseContext* cusparseHandle_t;
typedef struct ncclComm* ncclComm_t;

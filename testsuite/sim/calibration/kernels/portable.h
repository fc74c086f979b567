// Lets one source compile with nvcc, with Clang for AMD (without ROCm), and for the host.
#pragma once
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;

#if defined(__NVCC__)
#define DEVICE __device__
#define SHARED __shared__
#define KERNEL extern "C" __global__ void
#define THREAD threadIdx.x
#define THREADS blockDim.x
#define BLOCK blockIdx.x
#define BLOCKS gridDim.x
#define POSITION (threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z + 1000 * blockIdx.x + 10000 * blockIdx.y + 100000 * blockIdx.z)
#define LANES 32
#define MATH(name) name
#define barrier() __syncthreads()
#define fence() __threadfence()
#define trap() __trap()
#define shuffle(value, lane) __shfl_sync(~0u, value, lane)
#define shuffle_down(value, by) __shfl_down_sync(~0u, value, by)
#define shuffle_up(value, by) __shfl_up_sync(~0u, value, by)
#define shuffle_xor(value, by) __shfl_xor_sync(~0u, value, by)
#define ballot(vote) (u64) __ballot_sync(~0u, vote)
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_or atomicOr
#define atomic_xor atomicXor
#define atomic_exchange atomicExch
#define atomic_cas atomicCAS
#define popcount __popcll
#define leading_zeros __clzll
#define find_first __ffsll
#define high_product __umul64hi

#else
#define MATH(name) __builtin_##name
#define popcount __builtin_popcountll
#define leading_zeros __builtin_clzll
#define find_first __builtin_ffsll
#define high_product(a, b) (u64)((unsigned __int128)(a) * (b) >> 64)

#if defined(__AMDGCN__)
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
#define KERNEL extern "C" __attribute__((global)) void
#define THREAD __builtin_amdgcn_workitem_id_x()
#define THREADS __builtin_amdgcn_workgroup_size_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define BLOCKS (__builtin_amdgcn_grid_size_x() / THREADS)
#define POSITION (THREAD + 10 * __builtin_amdgcn_workitem_id_y() + 100 * __builtin_amdgcn_workitem_id_z() + \
                  1000 * BLOCK + 10000 * __builtin_amdgcn_workgroup_id_y() + 100000 * __builtin_amdgcn_workgroup_id_z())
#define LANES 64
#define barrier() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define fence() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#define trap() __builtin_trap()
#define LANE __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0))
#define shuffle(value, lane) __builtin_amdgcn_ds_bpermute((lane) * 4, value)
#define shuffle_down(value, by) shuffle(value, LANE + (by) < LANES ? LANE + (by) : LANE)
#define shuffle_up(value, by) shuffle(value, LANE >= (by) ? LANE - (by) : LANE)
#define shuffle_xor(value, by) shuffle(value, LANE ^ (by))
#define ballot(vote) __builtin_amdgcn_ballot_w64(vote)
#define ATOMIC(name, at, value) __hip_atomic_##name(at, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define atomic_add(at, value) ATOMIC(fetch_add, at, value)
#define atomic_min(at, value) ATOMIC(fetch_min, at, value)
#define atomic_max(at, value) ATOMIC(fetch_max, at, value)
#define atomic_or(at, value) ATOMIC(fetch_or, at, value)
#define atomic_xor(at, value) ATOMIC(fetch_xor, at, value)
#define atomic_exchange(at, value) ATOMIC(exchange, at, value)
#define atomic_cas __sync_val_compare_and_swap
#else
#define DEVICE
#endif
#endif

#define INDEX (BLOCK * THREADS + THREAD)
#define CALLED static DEVICE __attribute__((noinline))

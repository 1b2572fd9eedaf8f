// Threads that work together. All of this is defined on a GPU too.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include "checks.h"
namespace cg = cooperative_groups;
constexpr unsigned every_lane = 0xffffffff;

template <class T, int N> struct Tile { T cells[N]; };
__shared__ int outside[64];
extern __shared__ char bytes[];

template <class T> __device__ T *dynamic() {
    extern __shared__ __align__(16) unsigned char storage[];
    return reinterpret_cast<T *>(storage);
}

__global__ void sharing(int *__restrict__ global) {
    static __shared__ Tile<float, 64> tile, other;
    __shared__ union { int numbers[64]; float reals[64]; } either;
    const int me = threadIdx.z * 16 + threadIdx.y * 4 + threadIdx.x, next = (me + 1) % 64;
    for (int round = 0; round < 3; round++) {
        const int base = 1000 * blockIdx.x + 100 * round;
        tile.cells[me] = other.cells[63 - me] = outside[me] = either.numbers[me] = base + me;
        dynamic<double>()[me] = global[64 * blockIdx.x + me] = base + me;
        __syncthreads();
        CHECK(tile.cells[next] == base + next && other.cells[me] == base + 63 - me);
        CHECK(outside[next] == base + next && either.numbers[next] == base + next);
        CHECK(reinterpret_cast<double *>(bytes)[next] == base + next);
        CHECK(global[64 * blockIdx.x + next] == base + next);
        __syncthreads();
    }
    CHECK(__syncthreads_count(me % 4 == 0) == 16);
    CHECK(__syncthreads_or(me == 63) != 0);
    CHECK(!__syncthreads_and(me != 63));
}

__global__ void shuffles() {
    const int lane = threadIdx.x % 32, me = threadIdx.x, first = me - lane;
    CHECK(__shfl_sync(every_lane, me, 35) == first + 3);
    CHECK(__shfl_sync(every_lane, me + 0.5, -1, 8) == (me | 7) + 0.5);
    CHECK(__shfl_up_sync(every_lane, me, 3, 16) == (lane % 16 < 3 ? me : me - 3));
    CHECK(__shfl_down_sync(every_lane, 1ll << 40 | me, 5, 8) == (1ll << 40 | (lane % 8 < 3 ? me + 5 : me)));
    CHECK(__shfl_xor_sync(every_lane, me, 1) == (me ^ 1));
    CHECK(__shfl_xor_sync(every_lane, me, 8, 8) == (lane & 8 ? me - 8 : me));
    CHECK(__ballot_sync(every_lane, lane % 4 == 1) == 0x22222222);
    CHECK(__any_sync(every_lane, me == 33) == (first == 32));
    CHECK(__all_sync(every_lane, me != 33) == (first != 32));
    CHECK(__match_any_sync(every_lane, lane / 8) == 0xffu << lane / 8 * 8);
    int same;
    CHECK(__match_all_sync(every_lane, first, &same) == every_lane && same);
    CHECK(__reduce_add_sync(every_lane, lane) == 496);
    CHECK(__reduce_min_sync(every_lane, lane - 5) == -5);
    if (lane < 12) CHECK(__shfl_sync(0xfff, me, 11) == first + 11);
    else CHECK(__ballot_sync(~0xfffu, lane >= 30) == 0xc0000000);
    if (lane >= 20) return;
    CHECK(__ballot_sync(every_lane, true) == 0xfffff);
}

__global__ void groups(int *total) {
    const cg::thread_block block = cg::this_thread_block();
    const auto tile = cg::tiled_partition<8>(block);
    const int me = block.thread_rank(), first = me / 8 * 8;
    CHECK(tile.meta_group_rank() == me / 8u && tile.meta_group_size() == 8);
    CHECK(cg::reduce(tile, me, cg::plus<int>()) == 8 * first + 28);
    CHECK(cg::exclusive_scan(tile, 2) == 2 * (me - first));
    CHECK(tile.shfl_down(me, 7) == (me == first ? me + 7 : me));
    CHECK(tile.ballot(me % 8 == 2) == 4);
    const auto odd = cg::binary_partition(cg::tiled_partition<32>(block), me % 2);
    CHECK(odd.size() == 16);
    CHECK(odd.shfl(me, 1) == me / 32 * 32 + 2 + me % 2);
    if (me % 3 == 0) {
        const auto active = cg::coalesced_threads();
        if (active.thread_rank() == 0) atomicAdd(total, active.size());
    }
}

__global__ void whole_grid(int *slots, int scale) {
    __shared__ int own;
    if (threadIdx.x == 0) slots[blockIdx.x] = own = scale * blockIdx.x;
    cg::this_grid().sync();
    CHECK(slots[(blockIdx.x + 1) % 4] == scale * int((blockIdx.x + 1) % 4));
    CHECK(own == scale * int(blockIdx.x));
}

// The first warp waits for the last, in each way that code polls.
struct Mail { volatile int is_full; };
__device__ volatile int flag;
__device__ Mail mail;
__device__ int word, lock, guarded;
__global__ void polling(volatile int *argument) {
    if (threadIdx.x == 0) while (flag < 1) {}
    if (threadIdx.x == 32) while (!(&mail)[0].is_full) {}
    if (threadIdx.x == 64) while (*(volatile int *)&word < 1) {}
    if (threadIdx.x == 96) while (*const_cast<volatile int *>(&word) < 1) {}
    if (threadIdx.x == 128) while (atomicAdd(&word, 0) < 1) {}
    if (threadIdx.x == 160) while (argument[0] != 7) {}
    if (threadIdx.x == 192) flag = 1, mail.is_full = 1, atomicExch(&word, 1), *argument = 7;
    if (threadIdx.x % 32) return;
    while (atomicCAS(&lock, 0, 1)) {}
    const int before = *(volatile int *)&guarded;
    __threadfence();
    *(volatile int *)&guarded = before + 1;
    __threadfence();
    atomicExch(&lock, 0);
}

int main() {
    int *memory, scale = 10, count;
    cudaMalloc(&memory, 1024);
    sharing<<<3, dim3(4, 4, 4), 64 * sizeof(double)>>>(memory);
    shuffles<<<2, 64>>>();
    cudaMemset(memory, 0, 1024);
    groups<<<1, 64>>>(memory);
    cudaMemcpy(&count, memory, sizeof count, cudaMemcpyDeviceToHost);
    CHECK(count == 22);
    void *arguments[] = {&memory, &scale};
    cudaLaunchCooperativeKernel((void *)whole_grid, 4, 40, arguments);
    polling<<<1, 224>>>(memory + 100);
    cudaMemcpyFromSymbol(&count, guarded, sizeof count);
    CHECK(count == 7);
    return verdict();
}

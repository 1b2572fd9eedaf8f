// Stream compaction in three kernels: a scan within each block, a scan of the block totals,
// and a scatter. Counts (x) and bytes (y) are scanned together.
#include <cuda_runtime.h>
#include <vector>
#include "harness.h"

constexpr int BLOCK = 128;
constexpr int ALIGN = 8;

__device__ bool accepted(int size, int lo, int hi) {
    return size >= lo && size <= hi;
}

__global__ void scan_blocks(const int *sizes, int n, int lo, int hi, int2 *prefix,
                            int2 *totals) {
    __shared__ int counts[BLOCK];
    __shared__ int volume[BLOCK];
    const int t = threadIdx.x;
    const int gid = blockIdx.x * BLOCK + t;
    int flag = 0;
    int room = 0;
    if (gid < n && accepted(sizes[gid], lo, hi)) {
        flag = 1;
        room = (sizes[gid] + ALIGN - 1) & ~(ALIGN - 1);
    }
    counts[t] = flag;
    volume[t] = room;
    __syncthreads();

    for (int reach = 1; reach < BLOCK; reach <<= 1) {
        int left_count = t >= reach ? counts[t - reach] : 0;
        int left_volume = t >= reach ? volume[t - reach] : 0;
        __syncthreads();
        counts[t] += left_count;
        volume[t] += left_volume;
        __syncthreads();
    }

    if (gid < n) prefix[gid] = make_int2(counts[t] - flag, volume[t] - room);
    if (t == BLOCK - 1) totals[blockIdx.x] = make_int2(counts[t], volume[t]);
}

// One warp, so at most 32 blocks. The grand total goes after the last block's entry.
__global__ void scan_totals(int2 *totals, int blocks) {
    const int lane = threadIdx.x;
    const int2 own = lane < blocks ? totals[lane] : make_int2(0, 0);
    int2 run = own;
    for (int d = 1; d < 32; d *= 2) {
        int up_x = __shfl_up_sync(0xffffffffu, run.x, d);
        int up_y = __shfl_up_sync(0xffffffffu, run.y, d);
        if (lane >= d) {
            run.x += up_x;
            run.y += up_y;
        }
    }
    if (lane < blocks) totals[lane] = make_int2(run.x - own.x, run.y - own.y);
    if (lane == 31) totals[blocks] = run;
}

__global__ void scatter(const int *sizes, int n, int lo, int hi, const int2 *prefix,
                        const int2 *totals, int *ids, int *starts) {
    const int item = blockIdx.x * blockDim.x + threadIdx.x;
    if (item >= n || !accepted(sizes[item], lo, hi)) return;
    const int2 base = totals[blockIdx.x];
    const int slot = base.x + prefix[item].x;
    ids[slot] = item;
    starts[slot] = base.y + prefix[item].y;
}

int select_records_gpu(int n, const int *length, int lo, int hi, int *source, int *offset) {
    const int blocks = (n + BLOCK - 1) / BLOCK;
    int *d_sizes, *d_ids, *d_starts;
    int2 *d_prefix, *d_totals;
    cudaMalloc(&d_sizes, n * sizeof(int));
    cudaMalloc(&d_ids, n * sizeof(int));
    cudaMalloc(&d_starts, n * sizeof(int));
    cudaMalloc(&d_prefix, n * sizeof(int2));
    cudaMalloc(&d_totals, (blocks + 1) * sizeof(int2));
    cudaMemcpy(d_sizes, length, n * sizeof(int), cudaMemcpyHostToDevice);

    int2 grand = make_int2(0, 0);
    scan_blocks<<<blocks, BLOCK>>>(d_sizes, n, lo, hi, d_prefix, d_totals);
    scan_totals<<<1, 32>>>(d_totals, blocks);
    cudaMemcpy(&grand, d_totals + blocks, sizeof(int2), cudaMemcpyDeviceToHost);
    scatter<<<blocks, BLOCK>>>(d_sizes, n, lo, hi, d_prefix, d_totals, d_ids, d_starts);

    cudaMemcpy(source, d_ids, grand.x * sizeof(int), cudaMemcpyDeviceToHost);
    cudaMemcpy(offset, d_starts, grand.x * sizeof(int), cudaMemcpyDeviceToHost);
    offset[grand.x] = grand.y;
    cudaFree(d_sizes);
    cudaFree(d_ids);
    cudaFree(d_starts);
    cudaFree(d_prefix);
    cudaFree(d_totals);
    return grand.x;
}

int main() {
    const int RECORDS = 1100;
    std::vector<int> length(RECORDS), source(RECORDS), offset(RECORDS + 1);
    for (int i = 0; i < RECORDS; i++) length[i] = (int)(500 * noise(1, i));
    int kept = select_records_gpu(RECORDS, length.data(), 120, 440, source.data(), offset.data());
    output("kept", 0, kept);
    for (int i = 0; i < RECORDS; i++) output("source", i, source[i]);
    for (int i = 0; i <= RECORDS; i++) output("offset", i, offset[i]);
    return 0;
}

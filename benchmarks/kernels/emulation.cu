// Each case does its one thing THREADS * BLOCKS times.
#include <string>

__device__ float cells[THREADS];

__global__ void thread() { cells[threadIdx.x] += 1; }
__global__ void barrier() {
    for (int step = 0; step < STEPS; step++) __syncthreads();
}
__global__ void shuffle() {
    for (int step = 0; step < STEPS; step++) cells[threadIdx.x] += __shfl_down_sync(~0u, 1.0f, 1);
}

int main(int, char **words) {
    const std::string name = words[1];
    if (name == "thread") thread<<<BLOCKS, THREADS>>>();
    if (name == "barrier") barrier<<<BLOCKS / STEPS, THREADS>>>();
    if (name == "shuffle") shuffle<<<BLOCKS / STEPS, THREADS>>>();
    return cudaDeviceSynchronize();
}

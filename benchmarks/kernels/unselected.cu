// Launches the kernel that is named, and prints its least time and a hash of all that it left.
#include <algorithm>
#include <cstdio>
#include <string>

constexpr int COLUMNS = 1 << 16, ORDER = 2048;
#include "kernels.cuh"

// It has only 64 registers, and fills them with its state.
__global__ void __launch_bounds__(1024) crowded(const double *in, double *out) {
    constexpr int STATES = 24;
    const int cell = blockIdx.x * blockDim.x + threadIdx.x, cells = gridDim.x * blockDim.x;
    double state[STATES];
#pragma unroll
    for (int n = 0; n < STATES; n++) state[n] = in[n * cells + cell];
    for (int step = 0; step < 200; step++) {
#pragma unroll
        for (int n = 0; n < STATES; n++) state[n] = 0.9 * state[n] + 0.1 * state[(n + 7) % STATES];
    }
#pragma unroll
    for (int n = 0; n < STATES; n++) out[n * cells + cell] = state[n];
}

int main(int, char **arguments) {
    const std::string name = arguments[1];
    double *const fields[] = {filled(), filled(), filled(), filled()};
    const auto [a, b, c, d] = fields;
    cudaEvent_t start, stop;
    cudaEventCreate(&start), cudaEventCreate(&stop);
    float least = 1e9;
    for (int round = 0; round < 10; round++) {
        cudaEventRecord(start);
        for (int launch = 0; launch < 10; launch++) {
            if (name == "column") column<<<COLUMNS / 128, 128>>>(60, a, b, c, d);
            if (name == "matmul") matmul<<<dim3(ORDER / TILE, ORDER / TILE), dim3(TILE, TILE)>>>(a, b, c);
            if (name == "crowded") crowded<<<128, 1024>>>(a, b);
        }
        float milliseconds;
        cudaEventRecord(stop), cudaEventSynchronize(stop);
        cudaEventElapsedTime(&milliseconds, start, stop);
        least = std::min(least, milliseconds);
    }
    std::string bytes(4 * sizeof(double) * SIDE * SIDE, 0);
    for (int n = 0; n < 4; n++)
        cudaMemcpy(&bytes[n * bytes.size() / 4], fields[n], bytes.size() / 4, cudaMemcpyDeviceToHost);
    printf("%g %zx\n", least / 1e4, std::hash<std::string>()(bytes));
    return cudaGetLastError();
}

// Kernels that the benchmarks share. Each sets COLUMNS and ORDER first.
#include <cstdlib>
#include <vector>

constexpr int SIDE = 2048, LEVELS = 64, TILE = 16;

__global__ void column(double dt, const double *pressure, double *heat, double *vapour,
                       double *cloud) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    double falling = 0;
    for (int level = 0; level < LEVELS; level++) {
        const int at = level * COLUMNS + col;
        const double t = 250 + 40 * heat[at], p = 3e4 + 7e4 * pressure[at];
        const double saturated = 380 / p * exp(17.27 * (t - 273) / (t - 36));
        const double excess = 1e-2 * vapour[at] - saturated;
        double condensed = excess / (1 + 4093 * 2488 * saturated / ((t - 36) * (t - 36)));
        condensed = fmax(condensed, -1e-3 * cloud[at]);
        double water = 1e-3 * cloud[at] + condensed;
        if (water > 5e-4) {
            const double rained = dt * 1e-3 * (water - 5e-4);
            water -= rained;
            falling += rained;
        }
        vapour[at] -= 1e2 * condensed;
        cloud[at] = 1e3 * water;
        heat[at] += (2488 * condensed - falling) / 40;
    }
}

__global__ void stencil(const double *in, double *out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < SIDE - 1 && y > 0 && y < SIDE - 1) {
        const int at = y * SIDE + x;
        const double around = in[at - 1] + in[at + 1] + in[at - SIDE] + in[at + SIDE];
        out[at] = 0.6 * in[at] + 0.1 * around;
    }
}

__global__ void matmul(const double *a, const double *b, double *c) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < ORDER; start += TILE) {
        left[y][x] = a[row * ORDER + start + x];
        right[y][x] = b[(start + y) * ORDER + col];
        __syncthreads();
        for (int n = 0; n < TILE; n++) sum += left[y][n] * right[n][x];
        __syncthreads();
    }
    c[row * ORDER + col] = sum;
}

// A copy that the lanes of a warp go through in two ways.
__global__ void divergent(const double *in, double *out) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    float level = 0;
    for (int step = 0; step < 4 * LEVELS; step++) {
        const float inflow = in[step * COLUMNS + col];
        if (inflow > 0.5f) level += inflow;
        else level *= 0.9f;
        level -= 0.01f * level;
    }
    out[col] = level;
}

static double *filled() {
    std::vector<double> values(SIDE * SIDE);
    for (double &each : values) each = drand48();
    double *copy;
    cudaMalloc(&copy, sizeof(double) * values.size());
    cudaMemcpy(copy, values.data(), sizeof(double) * values.size(), cudaMemcpyHostToDevice);
    return copy;
}

// The damped 2D wave equation on shared-memory tiles. The arrays have no halo, and each step
// overwrites the older of two time levels.
#include <utility>
#include <vector>
#include "harness.h"

constexpr int TILE_X = 16;
constexpr int TILE_Y = 8;
constexpr int RADIUS = 2;
constexpr int SPAN_X = TILE_X + 2 * RADIUS;
constexpr int SPAN_Y = TILE_Y + 2 * RADIUS;

__constant__ float taps[RADIUS + 1];

struct Shot {
    int x, y;
    float amplitude;
};

__global__ void courant_kernel(int cells, float dt_over_h, float *medium) {
    int n = blockIdx.x * blockDim.x + threadIdx.x;
    if (n >= cells) return;
    float courant = medium[n] * dt_over_h;
    medium[n] = courant * courant;
}

__global__ void wave_kernel(int width, int height, float loss, Shot shot, const float *courant2,
                            const float *now, float *other) {
    __shared__ float tile[SPAN_Y][SPAN_X];
    int left = blockIdx.x * TILE_X - RADIUS;
    int bottom = blockIdx.y * TILE_Y - RADIUS;
    int rank = threadIdx.y * TILE_X + threadIdx.x;
    for (int slot = rank; slot < SPAN_X * SPAN_Y; slot += TILE_X * TILE_Y) {
        int row = slot / SPAN_X;
        int column = slot % SPAN_X;
        int gx = left + column;
        int gy = bottom + row;
        bool inside = gx >= 0 && gx < width && gy >= 0 && gy < height;
        tile[row][column] = inside ? now[gy * width + gx] : 0.0f;
    }
    __syncthreads();

    int tx = threadIdx.x + RADIUS;
    int ty = threadIdx.y + RADIUS;
    int x = left + tx;
    int y = bottom + ty;
    if (x >= width || y >= height) return;
    float centre = tile[ty][tx];
    float curvature = 2.0f * taps[0] * centre;
#pragma unroll
    for (int r = 1; r <= RADIUS; r++) {
        float along = tile[ty][tx - r] + tile[ty][tx + r];
        float across = tile[ty - r][tx] + tile[ty + r][tx];
        curvature += taps[r] * (along + across);
    }
    int cell = y * width + x;
    float change = (1.0f - loss) * (centre - other[cell]);
    float next = centre + change + courant2[cell] * curvature;
    if (x == shot.x && y == shot.y) next += shot.amplitude;
    other[cell] = next;
}

void propagate_gpu(int width, int height, int steps, float dt, float h, float damping,
                   const float *speed, const float *wavelet, int shot_x, int shot_y,
                   const float *before, float *field) {
    const float weights[RADIUS + 1] = {-2.5f, 4.0f / 3.0f, -1.0f / 12.0f};
    int cells = width * height;
    size_t bytes = cells * sizeof(float);
    float *d_medium, *d_now, *d_other;
    cudaMalloc(&d_medium, bytes);
    cudaMalloc(&d_now, bytes);
    cudaMalloc(&d_other, bytes);
    cudaMemcpyToSymbol(taps, weights, sizeof(weights));
    cudaMemcpy(d_medium, speed, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_now, field, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_other, before, bytes, cudaMemcpyHostToDevice);
    courant_kernel<<<(cells + 255) / 256, 256>>>(cells, dt / h, d_medium);

    dim3 block(TILE_X, TILE_Y);
    dim3 grid((width + TILE_X - 1) / TILE_X, (height + TILE_Y - 1) / TILE_Y);
    for (int step = 0; step < steps; step++) {
        Shot shot = {shot_x, shot_y, wavelet[step]};
        wave_kernel<<<grid, block>>>(width, height, damping * dt, shot, d_medium, d_now, d_other);
        std::swap(d_now, d_other);
    }
    cudaMemcpy(field, d_now, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_medium);
    cudaFree(d_now);
    cudaFree(d_other);
}

int main() {
    const int nx = 37, ny = 21, steps = 5;
    std::vector<float> speed(nx * ny), before(nx * ny), u(nx * ny), wavelet(steps);
    for (int n = 0; n < steps; n++) wavelet[n] = noise(0, n) - 0.5;
    for (int m = 0; m < nx * ny; m++) {
        speed[m] = 1500 + 1024 * noise(1, m);
        u[m] = noise(2, m) - 0.5;
        before[m] = u[m] + 0.125 * (noise(3, m) - 0.5);
    }
    propagate_gpu(nx, ny, steps, 0.002f, 10.0f, 12.0f, speed.data(), wavelet.data(), 19, 9,
                  before.data(), u.data());
    for (int m = 0; m < nx * ny; m++) output("u", (m / nx + 2) * (nx + 4) + m % nx + 2, u[m]);
}

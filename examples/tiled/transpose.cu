// Transposes a matrix through a tile of shared memory. -DHASTY and -DEARLY_RETURN each plant a bug.
#include <stdio.h>

constexpr int TILE = 16, ROWS = 40, COLUMNS = 24;

__global__ void transpose(const float *in, float *out) {
    __shared__ float tile[TILE][TILE + 1];
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
#ifdef EARLY_RETURN
    if (row >= ROWS || column >= COLUMNS) return;
#endif
    if (row < ROWS && column < COLUMNS) tile[threadIdx.y][threadIdx.x] = in[row * COLUMNS + column];
#ifndef HASTY
    __syncthreads();
#endif
    row = blockIdx.y * TILE + threadIdx.x, column = blockIdx.x * TILE + threadIdx.y;
    if (row < ROWS && column < COLUMNS) out[column * ROWS + row] = tile[threadIdx.x][threadIdx.y];
}

int main() {
    float *in, *out;
    cudaMallocManaged(&in, ROWS * COLUMNS * sizeof *in);
    cudaMallocManaged(&out, ROWS * COLUMNS * sizeof *out);
    for (int n = 0; n < ROWS * COLUMNS; n++) in[n] = n;
    const dim3 grid((COLUMNS + TILE - 1) / TILE, (ROWS + TILE - 1) / TILE);
    transpose<<<grid, dim3(TILE, TILE)>>>(in, out);
    cudaDeviceSynchronize();
    printf("%g %g %g\n", out[0], out[1], out[2]);
}

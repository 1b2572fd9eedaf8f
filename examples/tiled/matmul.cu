// A tiled product of two matrices, beside the loop that it replaces. Its last tile is wrong.
// Usage: matmul [SIZE]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

constexpr int TILE = 16;

void multiply(int size, const float *a, const float *b, float *c) {
    for (int row = 0; row < size; row++) {
        for (int column = 0; column < size; column++) {
            float sum = 0;
            for (int k = 0; k < size; k++) sum += a[row * size + k] * b[k * size + column];
            c[row * size + column] = sum;
        }
    }
}

__global__ void multiply_tiles(int size, const float *a, const float *b, float *c) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < size; start += TILE) {
        left[y][x] = row < size && start + x < size ? a[row * size + start + x] : 0;
        right[y][x] = start + y < size && column < size - 1 ? b[(start + y) * size + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    if (row < size && column < size) c[row * size + column] = sum;
}

int main(int count, char **words) {
    int size = count > 1 ? atoi(words[1]) : 128, cells = size * size;
    float *a, *b, *c, *expected = new float[cells];
    for (float **each : {&a, &b, &c}) cudaMallocManaged(each, cells * sizeof(float));
    for (int cell = 0; cell < cells; cell++) {
        a[cell] = rand() % 1009 / 1009.0f;
        b[cell] = rand() % 1013 / 1013.0f;
    }
    multiply(size, a, b, expected);
    int tiles = (size + TILE - 1) / TILE;
    multiply_tiles<<<dim3(tiles, tiles), dim3(TILE, TILE)>>>(size, a, b, c);
    cudaDeviceSynchronize();
    int wrong = 0;
    for (int cell = 0; cell < cells; cell++) wrong += std::fabs(c[cell] / expected[cell] - 1) > 1e-4f;
    printf("%d of %d elements are wrong\n", wrong, cells);
    return wrong != 0;
}

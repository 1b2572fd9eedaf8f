// Global alignment as a wavefront: a launch per anti-diagonal of tiles, and within each tile
// a sweep over anti-diagonals in shared memory, a thread per row.
#include <cuda_runtime.h>
#include <algorithm>
#include <vector>
#include "harness.h"

constexpr int T = 16;
constexpr int MATCH = 5, TRANSITION = -1, TRANSVERSION = -3, INDEL = -4;

__constant__ int c_table[4][4];

__global__ void wave_kernel(int *H, const unsigned char *query, const unsigned char *target,
                            int qlen, int tlen, int wave, int first_tile) {
    __shared__ short cell[T + 1][T + 1];
    __shared__ unsigned char letters[T];
    const int t = threadIdx.x;
    const int ld = tlen + 1;
    const int tile_row = first_tile + blockIdx.x;
    const int top = tile_row * T;
    const int left = (wave - tile_row) * T;
    const int height = min(T, qlen - top);
    const int width = min(T, tlen - left);

    if (t == 0) cell[0][0] = H[top * ld + left];
    if (t < height) cell[t + 1][0] = H[(top + t + 1) * ld + left];
    if (t < width) {
        cell[0][t + 1] = H[top * ld + left + t + 1];
        letters[t] = target[left + t];
    }
    const int base = t < height ? query[top + t] : 0;
    __syncthreads();

    for (int diag = 0; diag < height + width - 1; diag++) {
        const int x = diag - t;
        if (t < height && x >= 0 && x < width) {
            const int paired = cell[t][x] + c_table[base][letters[x]];
            const int gapped = max((int)cell[t][x + 1], (int)cell[t + 1][x]) + INDEL;
            cell[t + 1][x + 1] = max(paired, gapped);
        }
        __syncthreads();
    }

    if (t < width) {
        for (int y = 1; y <= height; y++) H[(top + y) * ld + left + t + 1] = cell[y][t + 1];
    }
}

void align_gpu(int qlen, int tlen, const unsigned char *query, const unsigned char *target,
               int *score) {
    int table[4][4];
    for (int p = 0; p < 4; p++) {
        for (int q = 0; q < 4; q++) table[p][q] = (p ^ q) & 1 ? TRANSVERSION : TRANSITION;
    }
    for (int p = 0; p < 4; p++) table[p][p] = MATCH;
    cudaMemcpyToSymbol(c_table, table, sizeof(table));

    const size_t bytes = sizeof(int) * (qlen + 1) * (tlen + 1);
    int *d_H;
    unsigned char *d_query, *d_target;
    cudaMalloc(&d_H, bytes);
    cudaMalloc(&d_query, qlen);
    cudaMalloc(&d_target, tlen);
    cudaMemcpy(d_query, query, qlen, cudaMemcpyHostToDevice);
    cudaMemcpy(d_target, target, tlen, cudaMemcpyHostToDevice);
    for (int col = 0; col <= tlen; col++) score[col] = col * INDEL;
    for (int row = 1; row <= qlen; row++) score[row * (tlen + 1)] = row * INDEL;
    cudaMemcpy(d_H, score, bytes, cudaMemcpyHostToDevice);

    const int tiles_down = (qlen + T - 1) / T;
    const int tiles_across = (tlen + T - 1) / T;
    for (int wave = 0; wave < tiles_down + tiles_across - 1; wave++) {
        const int lo = std::max(0, wave - tiles_across + 1);
        const int hi = std::min(wave, tiles_down - 1);
        wave_kernel<<<hi - lo + 1, T>>>(d_H, d_query, d_target, qlen, tlen, wave, lo);
    }

    cudaMemcpy(score, d_H, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_H);
    cudaFree(d_query);
    cudaFree(d_target);
}

int main() {
    const int ROWS = 53, COLS = 41;
    std::vector<unsigned char> a(ROWS), b(COLS);
    std::vector<int> score((ROWS + 1) * (COLS + 1));
    for (int i = 0; i < ROWS; i++) a[i] = (int)(4 * noise(1, i));
    for (int j = 0; j < COLS; j++) b[j] = noise(2, j) < 0.8 ? a[j + j / 5] : (int)(4 * noise(3, j));
    align_gpu(ROWS, COLS, a.data(), b.data(), score.data());
    for (int i = 0; i < (ROWS + 1) * (COLS + 1); i++) output("score", i, score[i]);
    return 0;
}

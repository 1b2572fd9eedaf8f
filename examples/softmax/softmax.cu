// A reference and a kernel in one program. The kernel overflows in the row with large scores.
#include <diaggen/emu.h>

#include <cmath>
#include <cstdio>

constexpr int ROWS = 8, WIDTH = 4;

void softmax_cpu(const float *score, float *share) {
    for (int row = 0; row < ROWS; row++) {
        float top = score[row * WIDTH];
        for (int n = 1; n < WIDTH; n++) top = fmaxf(top, score[row * WIDTH + n]);
        float total = 0;
        for (int n = 0; n < WIDTH; n++) total += expf(score[row * WIDTH + n] - top);
        for (int n = 0; n < WIDTH; n++)
            share[row * WIDTH + n] = expf(score[row * WIDTH + n] - top) / total;
    }
}

__global__ void softmax_gpu(const float *score, float *share) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    float top = score[row * WIDTH];
    // The planted bug: this stops one score short.
    for (int n = 1; n < WIDTH - 1; n++) top = fmaxf(top, score[row * WIDTH + n]);
    float total = 0;
    for (int n = 0; n < WIDTH; n++) total += expf(score[row * WIDTH + n] - top);
    for (int n = 0; n < WIDTH; n++)
        share[row * WIDTH + n] = expf(score[row * WIDTH + n] - top) / total;
}

int main() {
    float *score, *share, expected[ROWS * WIDTH];
    if (cudaMallocManaged(&score, sizeof expected) || cudaMallocManaged(&share, sizeof expected))
        return 1;
    for (int n = 0; n < ROWS * WIDTH; n++) score[n] = n % 5;
    score[5 * WIDTH + 3] = 100;
    softmax_cpu(score, expected);
    DIAG_LAUNCH(softmax_gpu, 1, ROWS, score, share);
    if (cudaDeviceSynchronize()) return 1;
    int wrong = 0;
    for (int n = 0; n < ROWS * WIDTH; n++) wrong += !(fabsf(share[n] - expected[n]) < 1e-6f);
    printf("%d of %d shares are wrong\n", wrong, ROWS * WIDTH);
}

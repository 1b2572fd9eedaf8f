/* C = alpha A B + beta C for row-major matrices, one row of C at a time. */
#include "harness.h"

enum { M = 37, N = 21, K = 19 };

void sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta,
           float *c) {
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) {
            float dot = 0.0f;
            for (int p = 0; p < k; p++) {
                dot += a[i * k + p] * b[p * n + j];
            }
            c[i * n + j] = alpha * dot + beta * c[i * n + j];
        }
    }
}

int main(void) {
    static float a[M * K], b[K * N], c[M * N];
    for (int i = 0; i < M * K; i++) a[i] = 2 * noise(1, i) - 1;
    for (int i = 0; i < K * N; i++) b[i] = 2 * noise(2, i) - 1;
    for (int i = 0; i < M * N; i++) c[i] = 4 * noise(3, i) - 2;
    sgemm(M, N, K, 1.3f, a, b, -0.7f, c);
    for (int i = 0; i < M * N; i++) output("c", i, c[i]);
    return 0;
}

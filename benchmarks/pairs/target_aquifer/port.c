/* Preconditioned conjugate gradients with OpenMP offloading. A team takes a row of the matrix. */
#include <math.h>
#include <stdlib.h>
#include "harness.h"

enum { N = 90, ITERATIONS = 6 };

/* These helpers expect their arrays to be on the device. */
static void apply(int n, const int *start, const int *col, const double *val, const double *diag,
                  const double *in, double *out) {
#pragma omp target teams distribute
    for (int row = 0; row < n; row++) {
        double coupled = 0;
#pragma omp parallel for reduction(+ : coupled)
        for (int e = start[row]; e < start[row + 1]; e++) {
            coupled += val[e] * in[col[e]];
        }
        out[row] = diag[row] * in[row] + coupled;
    }
}

static double dot(int n, const double *left, const double *right) {
    double sum = 0;
#pragma omp target teams distribute parallel for map(tofrom : sum) reduction(+ : sum)
    for (int i = 0; i < n; i++) {
        sum += left[i] * right[i];
    }
    return sum;
}

void solve_head_target(int n, int iterations, const int *start, const int *col, const double *val,
                       const double *diag, const double *b, double *x, double *history) {
    int nnz = start[n];
    double *r = calloc(n, sizeof *r), *z = calloc(n, sizeof *z);
    double *p = calloc(n, sizeof *p), *ap = calloc(n, sizeof *ap);
#pragma omp target data map(to : start[0:n + 1], col[0:nnz], val[0:nnz], diag[0:n], b[0:n])
#pragma omp target data map(tofrom : x[0:n]) map(alloc : r[0:n], z[0:n], p[0:n], ap[0:n])
    {
        apply(n, start, col, val, diag, x, ap);
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; i++) {
            r[i] = b[i] - ap[i];
            z[i] = r[i] / diag[i];
            p[i] = z[i];
        }
        double rz = dot(n, r, z);
        for (int it = 0; it < iterations; it++) {
            apply(n, start, col, val, diag, p, ap);
            double alpha = rz / dot(n, p, ap);
#pragma omp target teams distribute parallel for
            for (int i = 0; i < n; i++) {
                x[i] += alpha * p[i];
                r[i] -= alpha * ap[i];
                z[i] = r[i] / diag[i];
            }
            double previous = rz;
            rz = dot(n, r, z);
            double beta = rz / previous;
#pragma omp target teams distribute parallel for
            for (int i = 0; i < n; i++) {
                p[i] = z[i] + beta * p[i];
            }
            history[it] = sqrt(rz);
        }
    }
    free(r);
    free(z);
    free(p);
    free(ap);
}

int main(void) {
    static int start[N + 1], col[4 * N];
    static double val[4 * N], diag[N], recharge[N], head[N], history[ITERATIONS];
    const int width = 10, hop[4] = {-width, -1, 1, width};
    int count = 0;
    for (int i = 0; i < N; i++) {
        diag[i] = 0.1 + 0.2 * noise(0, i);
        for (int d = 0; d < 4; d++) {
            int j = i + hop[d];
            if (j < 0 || j >= N || (j / width != i / width && j % width != i % width)) continue;
            col[count] = j;
            val[count] = -(0.5 + noise(1, i) + noise(1, j));
            diag[i] -= val[count++];
        }
        start[i + 1] = count;
        recharge[i] = 3 * noise(2, i);
        head[i] = 5 + noise(3, i);
    }
    solve_head_target(N, ITERATIONS, start, col, val, diag, recharge, head, history);
    for (int i = 0; i < N; i++) output("head", i, head[i]);
    for (int it = 0; it < ITERATIONS; it++) output("history", it, history[it]);
    return 0;
}

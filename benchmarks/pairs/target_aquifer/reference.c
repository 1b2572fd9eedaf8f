/* The head in an aquifer: Jacobi-preconditioned conjugate gradients on a sparse matrix whose
   off-diagonal entries are stored by rows. */
#include <math.h>
#include "harness.h"

enum { N = 90, ITERATIONS = 6 };

static void multiply(int n, const int *start, const int *col, const double *val,
                     const double *diag, const double *x, double *y) {
    for (int i = 0; i < n; i++) {
        double s = 0;
        for (int e = start[i]; e < start[i + 1]; e++) s += val[e] * x[col[e]];
        y[i] = diag[i] * x[i] + s;
    }
}

void solve_head(int n, int iterations, const int *start, const int *col, const double *val,
                const double *diag, const double *b, double *x, double *history) {
    double r[N], p[N], q[N], rho = 0;
    multiply(n, start, col, val, diag, x, q);
    for (int i = 0; i < n; i++) {
        r[i] = b[i] - q[i];
        p[i] = r[i] / diag[i];
        rho += r[i] * p[i];
    }
    for (int it = 0; it < iterations; it++) {
        multiply(n, start, col, val, diag, p, q);
        double pq = 0, rho_new = 0;
        for (int i = 0; i < n; i++) pq += p[i] * q[i];
        double alpha = rho / pq;
        for (int i = 0; i < n; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            rho_new += r[i] * r[i] / diag[i];
        }
        double beta = rho_new / rho;
        for (int i = 0; i < n; i++) p[i] = r[i] / diag[i] + beta * p[i];
        rho = rho_new;
        history[it] = sqrt(rho);
    }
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
    solve_head(N, ITERATIONS, start, col, val, diag, recharge, head, history);
    for (int i = 0; i < N; i++) output("head", i, head[i]);
    for (int it = 0; it < ITERATIONS; it++) output("history", it, history[it]);
    return 0;
}

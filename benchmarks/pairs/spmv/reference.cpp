// A few power iterations on a shifted sparse matrix, A + shift I, stored in compressed rows.
#include <cmath>
#include <vector>
#include "harness.h"
#include "matrix.h"

static void multiply(const Csr &a, double shift, const double *x, double *y) {
    for (int i = 0; i < a.n; i++) {
        double sum = shift * x[i];
        for (int k = a.start[i]; k < a.start[i + 1]; k++) {
            sum += a.value[k] * x[a.column[k]];
        }
        y[i] = sum;
    }
}

void power_method(const Csr &a, double shift, int iterations, double *x, double *growth) {
    std::vector<double> y(a.n);
    for (int it = 0; it < iterations; it++) {
        multiply(a, shift, x, y.data());
        double norm = 0;
        for (int i = 0; i < a.n; i++) norm += y[i] * y[i];
        norm = std::sqrt(norm);
        for (int i = 0; i < a.n; i++) x[i] = y[i] / norm;
        growth[it] = norm;
    }
}

int main() {
    const int n = 141, iterations = 4;
    Csr a = make_matrix(n);
    std::vector<double> x(n), growth(iterations);
    for (int i = 0; i < n; i++) x[i] = 0.1 + noise(5, i);
    power_method(a, 0.3, iterations, x.data(), growth.data());
    for (int i = 0; i < n; i++) output("x", i, x[i]);
    for (int i = 0; i < iterations; i++) output("growth", i, growth[i]);
    return 0;
}

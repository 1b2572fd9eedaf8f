// Heat conduction along a rod of spectral elements, with five Gauss-Lobatto nodes each and a
// lumped mass. Neighbouring elements share a node, and the ends are insulated.
#include <cmath>
#include <vector>
#include "harness.h"

constexpr int NP = 5;

void conduct(int ne, int steps, double dt, const double *d, const double *w, const double *length,
             const double *kappa, double *t, double *heat) {
    const int nn = ne * (NP - 1) + 1;
    std::vector<double> mass(nn), rhs(nn);
    for (int e = 0; e < ne; e++) {
        for (int a = 0; a < NP; a++) mass[e * (NP - 1) + a] += 0.5 * length[e] * w[a];
    }
    for (int s = 0; s < steps; s++) {
        for (int g = 0; g < nn; g++) rhs[g] = 0;
        for (int e = 0; e < ne; e++) {
            const int base = e * (NP - 1);
            double flux[NP];
            for (int q = 0; q < NP; q++) {
                double grad = 0;
                for (int a = 0; a < NP; a++) grad += d[q * NP + a] * t[base + a];
                flux[q] = w[q] * kappa[e * NP + q] * grad * 2 / length[e];
            }
            for (int a = 0; a < NP; a++) {
                double sum = 0;
                for (int q = 0; q < NP; q++) sum += d[q * NP + a] * flux[q];
                rhs[base + a] -= sum;
            }
        }
        for (int g = 0; g < nn; g++) t[g] += dt * rhs[g] / mass[g];
    }
    *heat = 0;
    for (int g = 0; g < nn; g++) *heat += mass[g] * t[g];
}

int main() {
    const int ne = 22, nodes = ne * (NP - 1) + 1;
    const double z[NP] = {-1, -std::sqrt(3.0 / 7), 0, std::sqrt(3.0 / 7), 1};
    const double legendre[NP] = {1, -3.0 / 7, 0.375, -3.0 / 7, 1};
    double d[NP * NP] = {}, w[NP], heat;
    for (int q = 0; q < NP; q++) {
        w[q] = 0.1 / (legendre[q] * legendre[q]);
        for (int a = 0; a < NP; a++) {
            if (a != q) d[q * NP + a] = legendre[q] / (legendre[a] * (z[q] - z[a]));
        }
    }
    d[0] = -5;
    d[NP * NP - 1] = 5;
    std::vector<double> length(ne), kappa(ne * NP), t(nodes);
    for (int e = 0; e < ne; e++) length[e] = 1 + 0.5 * noise(0, e);
    for (int m = 0; m < ne * NP; m++) kappa[m] = 0.5 + noise(1, m);
    for (int g = 0; g < nodes; g++) t[g] = 20 + 15 * noise(2, g);
    conduct(ne, 5, 0.003, d, w, length.data(), kappa.data(), t.data(), &heat);
    for (int g = 0; g < nodes; g++) output("t", g, t[g]);
    output("heat", 0, heat);
    return 0;
}

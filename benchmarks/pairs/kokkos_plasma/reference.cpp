// An electrostatic particle-in-cell plasma on a periodic line of unit cells, with linear weights.
#include <cmath>
#include <vector>
#include "harness.h"

void evolve(int np, int ng, int steps, double dt, double *x, double *v, double *kinetic) {
    std::vector<double> rho(ng), e(ng);
    const double w = double(ng) / np;
    for (int s = 0; s < steps; s++) {
        for (int g = 0; g < ng; g++) rho[g] = 1;
        for (int p = 0; p < np; p++) {
            int g = int(x[p]);
            double f = x[p] - g;
            rho[g] -= w * (1 - f);
            rho[(g + 1) % ng] -= w * f;
        }
        e[0] = 0;
        double mean = 0;
        for (int g = 1; g < ng; g++) {
            e[g] = e[g - 1] + 0.5 * (rho[g - 1] + rho[g]);
            mean += e[g] / ng;
        }
        for (int g = 0; g < ng; g++) e[g] -= mean;
        double ke = 0;
        for (int p = 0; p < np; p++) {
            int g = int(x[p]);
            double f = x[p] - g;
            v[p] -= dt * ((1 - f) * e[g] + f * e[(g + 1) % ng]);
            x[p] += dt * v[p];
            x[p] -= ng * std::floor(x[p] / ng);
            ke += 0.5 * w * v[p] * v[p];
        }
        kinetic[s] = ke;
    }
}

int main() {
    const int np = 310, ng = 24, steps = 5;
    std::vector<double> x(np), v(np), kinetic(steps);
    for (int p = 0; p < np; p++) {
        x[p] = ng * noise(0, p);
        v[p] = (p % 2 ? 1.5 : -1.5) + 0.6 * (noise(1, p) - 0.5);
    }
    evolve(np, ng, steps, 0.2, x.data(), v.data(), kinetic.data());
    for (int p = 0; p < np; p++) output("x", p, x[p]);
    for (int p = 0; p < np; p++) output("v", p, v[p]);
    for (int s = 0; s < steps; s++) output("kinetic", s, kinetic[s]);
    return 0;
}

// A sheet of atoms with Morse forces and a Berendsen thermostat. The list of pairs is rebuilt
// every few steps. Positions and velocities are stored as x0, y0, x1, y1, ...
#include <cmath>
#include <vector>
#include "harness.h"

constexpr double CUTOFF = 1.5, STIFFNESS = 2.0, TARGET = 0.4;
constexpr int REBUILD = 3;

void simulate(int n, int steps, double dt, double *x, double *v, double *kinetic) {
    std::vector<int> first, second;
    std::vector<double> f(2 * n);
    for (int s = 0; s < steps; s++) {
        if (s % REBUILD == 0) {
            first.clear();
            second.clear();
            for (int i = 0; i < n; i++) {
                for (int j = i + 1; j < n; j++) {
                    double dx = x[2 * j] - x[2 * i], dy = x[2 * j + 1] - x[2 * i + 1];
                    if (dx * dx + dy * dy >= CUTOFF * CUTOFF) continue;
                    first.push_back(i);
                    second.push_back(j);
                }
            }
        }
        for (int c = 0; c < 2 * n; c++) f[c] = 0;
        for (size_t k = 0; k < first.size(); k++) {
            int i = first[k], j = second[k];
            double dx = x[2 * j] - x[2 * i], dy = x[2 * j + 1] - x[2 * i + 1];
            double r = std::sqrt(dx * dx + dy * dy);
            double e = std::exp(-STIFFNESS * (r - 1));
            double w = 2 * STIFFNESS * e * (1 - e) / r;
            f[2 * i] += w * dx;
            f[2 * i + 1] += w * dy;
            f[2 * j] -= w * dx;
            f[2 * j + 1] -= w * dy;
        }
        double ke = 0;
        for (int c = 0; c < 2 * n; c++) {
            v[c] += dt * f[c];
            ke += 0.5 * v[c] * v[c];
        }
        kinetic[s] = ke;
        double lambda = std::sqrt(1 + 0.1 * (TARGET * n / ke - 1));
        for (int c = 0; c < 2 * n; c++) {
            v[c] *= lambda;
            x[c] += dt * v[c];
        }
    }
}

int main() {
    const int side = 7, n = side * 6, steps = 7;
    std::vector<double> pos(2 * n), vel(2 * n), kinetic(steps);
    for (int i = 0; i < n; i++) {
        pos[2 * i] = 1.05 * (i % side) + 0.2 * noise(0, i);
        pos[2 * i + 1] = 1.05 * (i / side) + 0.2 * noise(1, i);
    }
    for (int c = 0; c < 2 * n; c++) vel[c] = 2 * noise(2, c) - 1;
    simulate(n, steps, 0.03, pos.data(), vel.data(), kinetic.data());
    for (int c = 0; c < 2 * n; c++) output("pos", c, pos[c]);
    for (int c = 0; c < 2 * n; c++) output("vel", c, vel[c]);
    for (int s = 0; s < steps; s++) output("kinetic", s, kinetic[s]);
    return 0;
}

// Gray-Scott reaction and diffusion inside a fixed rim. Every other step, a dose of the catalyst
// is added at a site that moves.
#include <vector>
#include "harness.h"

constexpr double DU = 0.16, DV = 0.08, FEED = 0.035, KILL = 0.06;

void react(int ny, int nx, int steps, double dt, double *u, double *v, double *yield) {
    std::vector<double> du(ny * nx), dv(ny * nx);
    for (int s = 0; s < steps; s++) {
        if (s % 2 == 1) {
            int site = (2 + s) * nx + 3 + 2 * s;
            v[site] += 0.3 * u[site];
        }
        for (int j = 1; j < ny - 1; j++) {
            for (int i = 1; i < nx - 1; i++) {
                int c = j * nx + i;
                double lap_u = u[c - nx] + u[c + nx] + u[c - 1] + u[c + 1] - 4 * u[c];
                double lap_v = v[c - nx] + v[c + nx] + v[c - 1] + v[c + 1] - 4 * v[c];
                double uvv = u[c] * v[c] * v[c];
                du[c] = DU * lap_u - uvv + FEED * (1 - u[c]);
                dv[c] = DV * lap_v + uvv - (FEED + KILL) * v[c];
            }
        }
        double sum = 0;
        for (int j = 1; j < ny - 1; j++) {
            for (int i = 1; i < nx - 1; i++) {
                int c = j * nx + i;
                u[c] += dt * du[c];
                v[c] += dt * dv[c];
                sum += KILL * v[c];
            }
        }
        yield[s] = sum;
    }
}

int main() {
    const int ny = 14, nx = 19, steps = 6;
    std::vector<double> u(ny * nx), v(ny * nx), yield(steps);
    for (int c = 0; c < ny * nx; c++) {
        u[c] = 0.5 + 0.5 * noise(0, c);
        v[c] = 0.35 * noise(1, c);
    }
    react(ny, nx, steps, 0.9, u.data(), v.data(), yield.data());
    for (int c = 0; c < ny * nx; c++) output("u", c, u[c]);
    for (int c = 0; c < ny * nx; c++) output("v", c, v[c]);
    for (int s = 0; s < steps; s++) output("yield", s, yield[s]);
    return 0;
}

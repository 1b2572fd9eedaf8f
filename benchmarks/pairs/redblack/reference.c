/* Poisson's equation by red-black over-relaxation with fixed edges, until the residual has fallen
   by a given factor. */
#include <math.h>
#include "harness.h"

#define NX 27
#define NY 15

static double residual_norm(double u[NY][NX], double f[NY][NX], double dx, double dy) {
    double sum = 0;
    for (int j = 1; j < NY - 1; j++) {
        for (int i = 1; i < NX - 1; i++) {
            double uxx = (u[j][i - 1] - 2 * u[j][i] + u[j][i + 1]) / (dx * dx);
            double uyy = (u[j - 1][i] - 2 * u[j][i] + u[j + 1][i]) / (dy * dy);
            double r = f[j][i] + uxx + uyy;
            sum += r * r;
        }
    }
    return sqrt(sum / ((NX - 2) * (NY - 2)));
}

int solve(double u[NY][NX], double f[NY][NX], double dx, double dy, double omega, double reduction,
          int max_sweeps, double *norm) {
    double goal = reduction * residual_norm(u, f, dx, dy);
    int sweeps = 0;
    do {
        for (int colour = 0; colour < 2; colour++) {
            for (int j = 1; j < NY - 1; j++) {
                for (int i = 1; i < NX - 1; i++) {
                    if ((i + j) % 2 != colour) continue;
                    double sides = (u[j][i - 1] + u[j][i + 1]) / (dx * dx);
                    double ends = (u[j - 1][i] + u[j + 1][i]) / (dy * dy);
                    double balanced = (f[j][i] + sides + ends) / (2 / (dx * dx) + 2 / (dy * dy));
                    u[j][i] = (1 - omega) * u[j][i] + omega * balanced;
                }
            }
        }
        sweeps++;
        *norm = residual_norm(u, f, dx, dy);
    } while (*norm > goal && sweeps < max_sweeps);
    return sweeps;
}

int main(void) {
    static double u[NY][NX], f[NY][NX];
    for (int m = 0; m < NX * NY; m++) {
        u[m / NX][m % NX] = noise(0, m);
        f[m / NX][m % NX] = 40 * noise(1, m) - 20;
    }
    double norm;
    int sweeps = solve(u, f, 0.1, 0.125, 1.3, 0.03, 10, &norm);
    for (int m = 0; m < NX * NY; m++) output("u", m, u[m / NX][m % NX]);
    output("norm", 0, norm);
    output("sweeps", 0, sweeps);
    return 0;
}

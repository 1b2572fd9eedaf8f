// Lattice Boltzmann D2Q9 with BGK collisions, a body force and bounce-back at obstacles, on a
// periodic grid. Each cell collides and then pushes its populations to its neighbours.
#include <vector>
#include "harness.h"

struct Cell {
    double f[9];
};

struct Moments {
    double rho, ux, uy;
};

const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
const int cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
const double w[9] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

Moments moments(const Cell &cell) {
    Moments m = {0, 0, 0};
    for (int q = 0; q < 9; q++) {
        m.rho += cell.f[q];
        m.ux += cx[q] * cell.f[q];
        m.uy += cy[q] * cell.f[q];
    }
    m.ux /= m.rho;
    m.uy /= m.rho;
    return m;
}

double equilibrium(int q, const Moments &m) {
    double cu = cx[q] * m.ux + cy[q] * m.uy;
    return w[q] * m.rho * (1 + 3 * cu + 4.5 * cu * cu - 1.5 * (m.ux * m.ux + m.uy * m.uy));
}

double simulate(int nx, int ny, int steps, double tau, double force, const std::vector<int> &solid,
                std::vector<Cell> &cells) {
    std::vector<Cell> next = cells;
    for (int t = 0; t < steps; t++) {
        for (int j = 0; j < ny; j++) {
            for (int i = 0; i < nx; i++) {
                if (solid[j * nx + i]) continue;
                const Cell &cell = cells[j * nx + i];
                Moments m = moments(cell);
                for (int q = 0; q < 9; q++) {
                    double post = cell.f[q] - (cell.f[q] - equilibrium(q, m)) / tau;
                    post += 3 * w[q] * cx[q] * m.rho * force;
                    int target = (j + cy[q] + ny) % ny * nx + (i + cx[q] + nx) % nx;
                    if (solid[target]) {
                        next[j * nx + i].f[opposite[q]] = post;
                    } else {
                        next[target].f[q] = post;
                    }
                }
            }
        }
        cells.swap(next);
    }
    double speed_sum = 0;
    int fluid = 0;
    for (int n = 0; n < nx * ny; n++) {
        if (solid[n]) continue;
        speed_sum += moments(cells[n]).ux;
        fluid++;
    }
    return speed_sum / fluid;
}

int main() {
    const int nx = 23, ny = 13;
    std::vector<Cell> cells(nx * ny);
    std::vector<int> solid(nx * ny);
    for (int n = 0; n < nx * ny; n++) {
        solid[n] = noise(0, n) < 0.08;
        for (int q = 0; q < 9; q++) {
            cells[n].f[q] = w[q] * (0.9 + 0.15 * cx[q] + 0.2 * noise(1, 9 * n + q));
        }
    }
    double mean = simulate(nx, ny, 3, 0.8, 1e-3, solid, cells);
    for (int n = 0; n < 9 * nx * ny; n++) output("f", n, cells[n / 9].f[n % 9]);
    output("mean_ux", 0, mean);
}

// Morse dynamics with OpenMP offloading. The host rebuilds the half list of neighbours.
#include <cmath>
#include <vector>
#include "harness.h"

constexpr double CUTOFF = 1.5, TARGET = 0.4;
constexpr int REBUILD = 3, SLOTS = 12;

#pragma omp declare target
constexpr double STIFFNESS = 2.0;

// The attraction divided by the distance.
static double morse_pull(double distance) {
    double decay = std::exp(-STIFFNESS * (distance - 1));
    return 2 * STIFFNESS * decay * (1 - decay) / distance;
}
#pragma omp end declare target

static void find_neighbours(int n, const double *pos, int *count, int *list) {
    for (int a = 0; a < n; a++) {
        count[a] = 0;
        for (int b = a + 1; b < n && count[a] < SLOTS; b++) {
            double gx = pos[2 * b] - pos[2 * a], gy = pos[2 * b + 1] - pos[2 * a + 1];
            if (gx * gx + gy * gy < CUTOFF * CUTOFF) list[a * SLOTS + count[a]++] = b;
        }
    }
}

static void compute_forces(int n, const double *pos, const int *count, const int *list,
                           double *force) {
#pragma omp target teams distribute parallel for
    for (int c = 0; c < 2 * n; c++) force[c] = 0;
    double gap[2];
#pragma omp target teams distribute parallel for private(gap)
    for (int i = 0; i < n; i++) {
        for (int slot = 0; slot < count[i]; slot++) {
            int j = list[i * SLOTS + slot];
            for (int d = 0; d < 2; d++) gap[d] = pos[2 * j + d] - pos[2 * i + d];
            double pull = morse_pull(std::sqrt(gap[0] * gap[0] + gap[1] * gap[1]));
            for (int d = 0; d < 2; d++) {
#pragma omp atomic update
                force[2 * i + d] += pull * gap[d];
#pragma omp atomic update
                force[2 * j + d] -= pull * gap[d];
            }
        }
    }
}

void simulate_target(int n, int steps, double dt, double *pos, double *vel, double *kinetic) {
    std::vector<int> counts(n), lists(n * SLOTS);
    std::vector<double> forces(2 * n);
    int *count = counts.data(), *list = lists.data();
    double *force = forces.data();
#pragma omp target enter data map(to : pos[0:2 * n], vel[0:2 * n])
#pragma omp target enter data map(alloc : force[0:2 * n], count[0:n], list[0:n * SLOTS])
    for (int step = 0; step < steps; step++) {
        if (step % REBUILD == 0) {
#pragma omp target update from(pos[0:2 * n])
            find_neighbours(n, pos, count, list);
#pragma omp target update to(count[0:n], list[0:n * SLOTS])
        }
        compute_forces(n, pos, count, list, force);
        double energy = 0;
#pragma omp target teams distribute parallel for reduction(+ : energy)
        for (int c = 0; c < 2 * n; c++) {
            vel[c] += dt * force[c];
            energy += 0.5 * vel[c] * vel[c];
        }
        kinetic[step] = energy;
        double scale = std::sqrt(1 + 0.1 * (TARGET * n / energy - 1));
#pragma omp target teams distribute parallel for
        for (int c = 0; c < 2 * n; c++) {
            vel[c] *= scale;
            pos[c] += dt * vel[c];
        }
    }
#pragma omp target exit data map(from : pos[0:2 * n], vel[0:2 * n])
#pragma omp target exit data map(delete : force[0:2 * n], count[0:n], list[0:n * SLOTS])
}

int main() {
    const int side = 7, n = side * 6, steps = 7;
    std::vector<double> pos(2 * n), vel(2 * n), kinetic(steps);
    for (int i = 0; i < n; i++) {
        pos[2 * i] = 1.05 * (i % side) + 0.2 * noise(0, i);
        pos[2 * i + 1] = 1.05 * (i / side) + 0.2 * noise(1, i);
    }
    for (int c = 0; c < 2 * n; c++) vel[c] = 2 * noise(2, c) - 1;
    simulate_target(n, steps, 0.03, pos.data(), vel.data(), kinetic.data());
    for (int c = 0; c < 2 * n; c++) output("pos", c, pos[c]);
    for (int c = 0; c < 2 * n; c++) output("vel", c, vel[c]);
    for (int s = 0; s < steps; s++) output("kinetic", s, kinetic[s]);
    return 0;
}

// A particle-in-cell plasma. The particles stay on the device, and the host integrates the field.
#include <cmath>
#include <vector>
#include "harness.h"
#include "portable.h"

using namespace portable;
using Array = View<double>;

struct Push {
    Array x, v, field;
    double dt, weight;

    PORTABLE_INLINE_FUNCTION void operator()(int p, double &energy) const {
        const int nodes = field.extent(0);
        const int node = int(x(p));
        const double offset = x(p) - node;
        const double felt = (1 - offset) * field(node) + offset * field((node + 1) % nodes);
        v(p) -= dt * felt;
        const double moved = x(p) + dt * v(p);
        x(p) = moved - nodes * std::floor(moved / nodes);
        energy += 0.5 * weight * v(p) * v(p);
    }
};

// Gauss's law by the trapezoidal rule, with no mean field.
static void integrate_field(const Array &charge, const Array &e) {
    const int nodes = e.extent(0);
    e(0) = 0;
    for (int g = 1; g < nodes; g++) {
        e(g) = e(g - 1) + 0.5 * (charge(g - 1) + charge(g));
    }
    double mean = 0;
    for (int g = 0; g < nodes; g++) mean += e(g) / nodes;
    for (int g = 0; g < nodes; g++) e(g) -= mean;
}

void evolve_portable(int np, int ng, int steps, double dt, double *x_io, double *v_io,
                     double *kinetic) {
    const Array x("x", np), v("v", np), rho("rho", ng), field("field", ng);
    const Array rho_host = create_mirror(rho), field_host = create_mirror(field);
    const double weight = double(ng) / np;
    deep_copy(x, Array(x_io, np));
    deep_copy(v, Array(v_io, np));

    for (int step = 0; step < steps; step++) {
        deep_copy(rho, 1.0);  // the ions
        parallel_for("deposit", np, PORTABLE_LAMBDA(int p) {
            const int left = int(x(p));
            const int right = (left + 1) % ng;
            const double share = x(p) - left;
            atomic_add(&rho(left), -weight * (1 - share));
            atomic_add(&rho(right), -weight * share);
        });

        deep_copy(rho_host, rho);
        integrate_field(rho_host, field_host);
        deep_copy(field, field_host);

        parallel_reduce("push", np, Push{x, v, field, dt, weight}, kinetic[step]);
    }
    deep_copy(Array(x_io, np), x);
    deep_copy(Array(v_io, np), v);
}

int main() {
    const int np = 310, ng = 24, steps = 5;
    std::vector<double> x(np), v(np), kinetic(steps);
    for (int p = 0; p < np; p++) {
        x[p] = ng * noise(0, p);
        v[p] = (p % 2 ? 1.5 : -1.5) + 0.6 * (noise(1, p) - 0.5);
    }
    evolve_portable(np, ng, steps, 0.2, x.data(), v.data(), kinetic.data());
    for (int p = 0; p < np; p++) output("x", p, x[p]);
    for (int p = 0; p < np; p++) output("v", p, v[p]);
    for (int s = 0; s < steps; s++) output("kinetic", s, kinetic[s]);
    return 0;
}

// Gray-Scott reaction and diffusion on dual views. The doses are still added on the host.
#include <vector>
#include "harness.h"
#include "portable.h"

using namespace portable;
using Field = View<double>;

constexpr double DU = 0.16, DV = 0.08, FEED = 0.035, KILL = 0.06;

PORTABLE_INLINE_FUNCTION double laplacian(const Field &f, int j, int i) {
    return f(j - 1, i) + f(j + 1, i) + f(j, i - 1) + f(j, i + 1) - 4 * f(j, i);
}

struct Advance {
    Field u, v, u_next, v_next;
    double dt;

    PORTABLE_INLINE_FUNCTION void operator()(int j, int i) const {
        const double reaction = u(j, i) * v(j, i) * v(j, i);
        const double u_rate = DU * laplacian(u, j, i) - reaction + FEED * (1 - u(j, i));
        const double v_rate = DV * laplacian(v, j, i) + reaction - (FEED + KILL) * v(j, i);
        u_next(j, i) = u(j, i) + dt * u_rate;
        v_next(j, i) = v(j, i) + dt * v_rate;
    }
};

static void add_dose(int step, DualView<double> &substrate, DualView<double> &catalyst) {
    substrate.sync_host();
    catalyst.sync_host();
    const Field host_u = substrate.view_host(), host_v = catalyst.view_host();
    const int row = 2 + step, column = 3 + 2 * step;
    host_v(row, column) += 0.3 * host_u(row, column);
    catalyst.modify_host();
}

void react_portable(int ny, int nx, int steps, double dt, double *u_io, double *v_io,
                    double *yield) {
    DualView<double> substrate("u", ny, nx), catalyst("v", ny, nx);
    deep_copy(substrate.view_host(), Field(u_io, ny, nx));
    deep_copy(catalyst.view_host(), Field(v_io, ny, nx));
    substrate.modify_host();
    catalyst.modify_host();

    const Field u = substrate.view_device(), v = catalyst.view_device();
    const Field u_new("u_new", ny, nx);
    const Field v_new("v_new", ny, nx);
    const MDRangePolicy interior({1, 1}, {ny - 1, nx - 1});
    for (int step = 0; step < steps; step++) {
        if (step % 2 == 1) add_dose(step, substrate, catalyst);
        substrate.sync_device();
        catalyst.sync_device();
        parallel_for("advance", interior, Advance{u, v, u_new, v_new, dt});
        double produced = 0;
        parallel_reduce("accept", interior, PORTABLE_LAMBDA(int j, int i, double &partial) {
            u(j, i) = u_new(j, i);
            v(j, i) = v_new(j, i);
            partial += KILL * v(j, i);
        }, produced);
        substrate.modify_device();
        catalyst.modify_device();
        yield[step] = produced;
    }

    substrate.sync_host();
    catalyst.sync_host();
    deep_copy(Field(u_io, ny, nx), substrate.view_host());
    deep_copy(Field(v_io, ny, nx), catalyst.view_host());
}

int main() {
    const int ny = 14, nx = 19, steps = 6;
    std::vector<double> u(ny * nx), v(ny * nx), yield(steps);
    for (int c = 0; c < ny * nx; c++) {
        u[c] = 0.5 + 0.5 * noise(0, c);
        v[c] = 0.35 * noise(1, c);
    }
    react_portable(ny, nx, steps, 0.9, u.data(), v.data(), yield.data());
    for (int c = 0; c < ny * nx; c++) output("u", c, u[c]);
    for (int c = 0; c < ny * nx; c++) output("v", c, v[c]);
    for (int s = 0; s < steps; s++) output("yield", s, yield[s]);
    return 0;
}

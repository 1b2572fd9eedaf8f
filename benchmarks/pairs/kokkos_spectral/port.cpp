// Spectral-element heat conduction. A team takes an element, and stages it in scratch.
#include <cmath>
#include <vector>
#include "harness.h"
#include "portable.h"

using namespace portable;
using Array = View<double>;

constexpr int NP = 5;

static Array upload(const char *label, const double *host, int n0, int n1 = 1) {
    Array device(label, n0, n1);
    deep_copy(device, View<const double>(host, n0, n1));
    return device;
}

void conduct_portable(int ne, int steps, double dt, const double *d_in, const double *w_in,
                      const double *length_in, const double *kappa_in, double *t_io, double *heat) {
    const int nodes = ne * (NP - 1) + 1;
    const Array deriv = upload("deriv", d_in, NP, NP), weight = upload("weight", w_in, NP);
    const Array length = upload("length", length_in, ne), kappa = upload("kappa", kappa_in, ne, NP);
    const Array temp = upload("temp", t_io, nodes);
    const Array mass("mass", nodes), load("load", nodes);

    parallel_for("mass", MDRangePolicy({0, 0}, {ne, NP}), PORTABLE_LAMBDA(int e, int a) {
        atomic_add(&mass(e * (NP - 1) + a), 0.5 * length(e) * weight(a));
    });

    const TeamPolicy teams = TeamPolicy(ne, 4).set_scratch_size(2 * NP * sizeof(double));
    for (int step = 0; step < steps; step++) {
        deep_copy(load, 0.0);
        parallel_for("stiffness", teams, PORTABLE_LAMBDA(const TeamMember &team) {
            const int e = team.league_rank();
            const int first = e * (NP - 1);
            const Array local = team.team_scratch<double>(NP);
            const Array flux = team.team_scratch<double>(NP);
            parallel_for(TeamThreadRange(team, NP), [&](int a) {
                local(a) = temp(first + a);
            });
            team.team_barrier();
            parallel_for(TeamThreadRange(team, NP), [&](int q) {
                double slope = 0;
                for (int a = 0; a < NP; a++) slope += deriv(q, a) * local(a);
                flux(q) = weight(q) * kappa(e, q) * slope * 2 / length(e);
            });
            team.team_barrier();
            parallel_for(TeamThreadRange(team, NP), [&](int a) {
                double loss = 0;
                for (int q = 0; q < NP; q++) loss += deriv(q, a) * flux(q);
                atomic_add(&load(first + a), -loss);
            });
        });
        parallel_for("advance", nodes, PORTABLE_LAMBDA(int g) {
            temp(g) += dt * load(g) / mass(g);
        });
    }

    parallel_reduce("heat", nodes, PORTABLE_LAMBDA(int g, double &content) {
        content += mass(g) * temp(g);
    }, *heat);
    const Array temp_host = create_mirror(temp);
    deep_copy(temp_host, temp);
    for (int g = 0; g < nodes; g++) t_io[g] = temp_host(g);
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
    conduct_portable(ne, 5, 0.003, d, w, length.data(), kappa.data(), t.data(), &heat);
    for (int g = 0; g < nodes; g++) output("t", g, t[g]);
    output("heat", 0, heat);
    return 0;
}

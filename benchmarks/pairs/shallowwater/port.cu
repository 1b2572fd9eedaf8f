// Shallow water on a periodic C grid, as device lambdas over views that wrap their indices.
// Build with --extended-lambda.
#include <utility>
#include <vector>
#include "harness.h"
#include "view.h"

constexpr double G = 9.81;
constexpr double F0 = 1.0e-4;

struct State {
    View east, north, depth;
};

__device__ double transport_x(const State &s, int x, int y) {
    return 0.5 * s.east(x, y) * (s.depth(x, y) + s.depth(x - 1, y));
}

__device__ double transport_y(const State &s, int x, int y) {
    return 0.5 * s.north(x, y) * (s.depth(x, y) + s.depth(x, y - 1));
}

void potential_vorticity(State s, double rdx, double rdy, View vort) {
    parallel_for(vort.nx, vort.ny, [=] __device__(int x, int y) {
        double dvdx = rdx * (s.north(x, y) - s.north(x - 1, y));
        double dudy = rdy * (s.east(x, y) - s.east(x, y - 1));
        double lower = s.depth(x - 1, y - 1) + s.depth(x, y - 1);
        double upper = s.depth(x - 1, y) + s.depth(x, y);
        vort(x, y) = (F0 + dvdx - dudy) / (0.25 * (lower + upper));
    });
}

void continuity(State s, View ground, double cx, double cy, View new_depth, View head) {
    parallel_for(head.nx, head.ny, [=] __device__(int x, int y) {
        double outflow = cx * (transport_x(s, x + 1, y) - transport_x(s, x, y));
        outflow += cy * (transport_y(s, x, y + 1) - transport_y(s, x, y));
        double column = s.depth(x, y) - outflow;
        double squares = 0.0;
        for (int side = 0; side < 2; side++) {
            squares += s.east(x + side, y) * s.east(x + side, y);
            squares += s.north(x, y + side) * s.north(x, y + side);
        }
        new_depth(x, y) = column;
        head(x, y) = 0.25 * squares + G * (column + ground(x, y));
    });
}

void momentum(State s, View vort, View head, double dt, double cx, double cy, State next) {
    parallel_for(head.nx, head.ny, [=] __device__(int x, int y) {
        double mean_y = 0.0;
        double mean_x = 0.0;
        for (int corner = 0; corner < 4; corner++) {
            int a = corner & 1;
            int b = corner >> 1;
            mean_y += 0.25 * transport_y(s, x - a, y + b);
            mean_x += 0.25 * transport_x(s, x + a, y - b);
        }
        double turn_x = 0.5 * (vort(x, y) + vort(x, y + 1)) * mean_y;
        double turn_y = -0.5 * (vort(x, y) + vort(x + 1, y)) * mean_x;
        next.east(x, y) = s.east(x, y) + dt * turn_x - cx * (head(x, y) - head(x - 1, y));
        next.north(x, y) = s.north(x, y) + dt * turn_y - cy * (head(x, y) - head(x, y - 1));
    });
}

double kinetic_energy(State s, double cell_area) {
    View total = make_view(1, 1);
    double sum = 0.0;
    deep_copy(total, &sum);
    parallel_for(s.depth.nx, s.depth.ny, [=] __device__(int x, int y) {
        double speed2 = s.east(x, y) * s.east(x, y) + s.north(x, y) * s.north(x, y);
        atomicAdd(total.data, 0.5 * s.depth(x, y) * speed2);
    });
    deep_copy(&sum, total);
    cudaFree(total.data);
    return sum * cell_area;
}

void integrate_gpu(int nx, int ny, int steps, double dt, int dx, int dy, const double *bed,
                   double *u, double *v, double *h, double *energy) {
    State now = {make_view(nx, ny), make_view(nx, ny), make_view(nx, ny)};
    State next = {make_view(nx, ny), make_view(nx, ny), make_view(nx, ny)};
    View ground = make_view(nx, ny);
    View vort = make_view(nx, ny);
    View head = make_view(nx, ny);
    deep_copy(now.east, u);
    deep_copy(now.north, v);
    deep_copy(now.depth, h);
    deep_copy(ground, bed);
    double rdx = 1.0 / dx;
    double rdy = 1.0 / dy;
    for (int n = 0; n < steps; n++) {
        potential_vorticity(now, rdx, rdy, vort);
        continuity(now, ground, dt * rdx, dt * rdy, next.depth, head);
        momentum(now, vort, head, dt, dt * rdx, dt * rdy, next);
        std::swap(now, next);
    }
    double cell_area = double(dx) * dy;
    *energy = kinetic_energy(now, cell_area);
    deep_copy(u, now.east);
    deep_copy(v, now.north);
    deep_copy(h, now.depth);
    for (View view : {now.east, now.north, now.depth, ground, vort}) cudaFree(view.data);
    for (View view : {next.east, next.north, next.depth, head}) cudaFree(view.data);
}

int main() {
    const int nx = 21, ny = 13, cells = nx * ny;
    std::vector<double> bed(cells), u(cells), v(cells), h(cells);
    for (int m = 0; m < cells; m++) {
        bed[m] = 20 * noise(0, m);
        h[m] = 500 - bed[m] + 4 * noise(1, m);
        u[m] = 8 + 4 * noise(2, m);
        v[m] = 4 * noise(3, m) - 2;
    }
    double energy = 0.0;
    integrate_gpu(nx, ny, 3, 200.0, 60000, 50000, bed.data(), u.data(), v.data(), h.data(),
                  &energy);
    for (int m = 0; m < cells; m++) {
        int index = (m / nx + 1) * (nx + 2) + m % nx + 1;
        output("u", index, u[m]);
        output("v", index, v[m]);
        output("h", index, h[m]);
    }
    output("energy", 0, energy);
}

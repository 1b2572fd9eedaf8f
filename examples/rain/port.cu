// A port of reference.f90 as a person writes one. Arrays have become scalars with other names, loops
// are fused and split, statements are swapped, a formula is in a helper and a test is turned round.
// The second kernel computes its halo again, and has a case for each border. One sign is wrong.
#include <diaggen/emu.h>
#include <math.h>
#include <stdio.h>

enum { COLUMNS = 32, LEVELS = 12, TILE = 4 };
struct Fields {
    float t[LEVELS][COLUMNS], qv[LEVELS][COLUMNS], qc[LEVELS][COLUMNS], qr[LEVELS][COLUMNS];
    float fallen[COLUMNS], surface[COLUMNS];
};

__device__ float saturation(float temp) {
    return 3.8e-3f * expf(17.27f * (temp - 273.f) / (temp - 36.f));
}

__global__ void warm_rain_kernel(Fields *f, float dt) {
    const int col = threadIdx.x;
    const float latent = 2.5e6f / 1004.f;
    for (int lev = 0; lev < LEVELS; lev++) {
        float vapour = f->qv[lev][col], cloud = f->qc[lev][col], rain = f->qr[lev][col];
        const float qs = saturation(f->t[lev][col]);
        const float cond = fmaxf(0.4f * (vapour - qs), -cloud);
        cloud += cond;
        vapour -= cond;
        float converted = 0.f;
        if (cloud > 5e-4f) converted = 1e-3f * dt * (cloud - 5e-4f);
        const float accr = fminf(2.2f * dt * cloud * powf(rain, 0.875f), cloud - converted);
        cloud = cloud - converted - accr;
        rain = rain + converted - accr;
        float evap;
        if (vapour >= qs) evap = 0.f;
        else evap = fminf(0.02f * (qs - vapour), rain);
        rain -= evap;
        vapour += evap;
        f->t[lev][col] += latent * (cond - evap);
        f->qv[lev][col] = vapour, f->qc[lev][col] = cloud, f->qr[lev][col] = rain;
    }
    float from_above = 0.f;
    for (int lev = LEVELS - 1; lev >= 0; lev--) {
        const float speed = 14.f * powf(f->qr[lev][col], 0.136f);
        const float fall = f->qr[lev][col] * fminf(speed * dt / 400.f, 1.f);
        f->qr[lev][col] = f->qr[lev][col] - fall + from_above;
        from_above = fall;
    }
    f->fallen[col] = from_above;
}

__global__ void warm_rain_spread(Fields *f, float dt) {
    const int first = threadIdx.x * TILE;
    float tile[TILE + 2], around[TILE];
    for (int col = max(first - 1, 0); col < min(first + TILE + 1, int(COLUMNS)); col++)
        tile[col - first + 1] = f->fallen[col] / dt;
    for (int col = first; col < first + TILE; col++) {
        const int n = col - first;
        if (col == 0) around[n] = tile[n + 1] + tile[n + 2];
        else if (col == COLUMNS - 1) around[n] = tile[n] + tile[n + 1];
        else around[n] = tile[n] + tile[n + 2];
    }
    for (int col = first; col < first + TILE; col++)
        f->surface[col] = 0.6f * tile[col - first + 1] + 0.2f * around[col - first];
}

int main() {
    Fields fields, *on_device;
    for (int k = 1; k <= LEVELS; k++) {
        for (int i = 1; i <= COLUMNS; i++) {
            fields.t[k - 1][i - 1] = 296 - 2 * k + 0.125f * i;
            fields.qv[k - 1][i - 1] = (150 - 9 * k + 3 * ((7 * i + 3 * k) % 11)) / 1e4f;
            fields.qc[k - 1][i - 1] = (i + k) % 5 / 4e3f;
            fields.qr[k - 1][i - 1] = (1 + i * k % 7) / 1e4f;
        }
    }
    cudaMalloc(&on_device, sizeof fields);
    cudaMemcpy(on_device, &fields, sizeof fields, cudaMemcpyHostToDevice);
    DIAG_LAUNCH(warm_rain_kernel, 1, COLUMNS, on_device, 10.f);
    DIAG_LAUNCH(warm_rain_spread, 1, COLUMNS / TILE, on_device, 10.f);
    cudaMemcpy(&fields, on_device, sizeof fields, cudaMemcpyDeviceToHost);
    float total = 0;
    for (float each : fields.surface) total += each;
    printf("rain at the surface:  %.3E\n", total);
}

/* The scheme of reference.f90, for a machine with no Fortran compiler. */
#include <math.h>
#include <stdio.h>

enum { NCOL = 32, NLEV = 12 };
typedef float Field[NLEV][NCOL];

static void warm_rain(float dt, Field t, Field qv, Field qc, Field qr, float *surface) {
    const float heating = 2.5e6f / 1004.f;
    float rate[NCOL];
    for (int i = 0; i < NCOL; i++) {
        for (int k = 0; k < NLEV; k++) {
            float qsat = 3.8e-3f * expf(17.27f * (t[k][i] - 273.f) / (t[k][i] - 36.f));
            float cond = fmaxf(0.4f * (qv[k][i] - qsat), -qc[k][i]);
            qv[k][i] = qv[k][i] - cond;
            qc[k][i] = qc[k][i] + cond;
            float autoconv = 0.f;
            if (qc[k][i] > 5e-4f) autoconv = 1e-3f * dt * (qc[k][i] - 5e-4f);
            float accr = fminf(2.2f * dt * qc[k][i] * powf(qr[k][i], 0.875f), qc[k][i] - autoconv);
            qc[k][i] = qc[k][i] - autoconv - accr;
            qr[k][i] = qr[k][i] + autoconv + accr;
            float evap;
            if (qv[k][i] < qsat) evap = fminf(0.02f * (qsat - qv[k][i]), qr[k][i]);
            else evap = 0.f;
            qr[k][i] = qr[k][i] - evap;
            qv[k][i] = qv[k][i] + evap;
            t[k][i] = t[k][i] + heating * (cond - evap);
        }
        float flux = 0.f;
        for (int k = NLEV - 1; k >= 0; k--) {
            float speed = 14.f * powf(qr[k][i], 0.136f);
            float fall = qr[k][i] * fminf(speed * dt / 400.f, 1.f);
            qr[k][i] = qr[k][i] - fall + flux;
            flux = fall;
        }
        rate[i] = flux / dt;
    }
    for (int i = 0; i < NCOL; i++) {
        float beside = rate[i > 0 ? i - 1 : i] + rate[i < NCOL - 1 ? i + 1 : i];
        surface[i] = 0.6f * rate[i] + 0.2f * beside;
    }
}

int main(void) {
    Field t, qv, qc, qr;
    float surface[NCOL], total = 0;
    for (int k = 1; k <= NLEV; k++) {
        for (int i = 1; i <= NCOL; i++) {
            t[k - 1][i - 1] = 296 - 2 * k + 0.125f * i;
            qv[k - 1][i - 1] = (150 - 9 * k + 3 * ((7 * i + 3 * k) % 11)) / 1e4f;
            qc[k - 1][i - 1] = (i + k) % 5 / 4e3f;
            qr[k - 1][i - 1] = (1 + i * k % 7) / 1e4f;
        }
    }
    warm_rain(10.f, t, qv, qc, qr, surface);
    for (int i = 0; i < NCOL; i++) total += surface[i];
    printf("rain at the surface:  %.3E\n", total);
}

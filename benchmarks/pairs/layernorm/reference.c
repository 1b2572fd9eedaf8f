/* Layer normalisation of rows stored as bfloat16, with the statistics kept for a backward pass.
   Floats carry the bfloat16 values. */
#include <math.h>
#include <stdint.h>
#include <string.h>
#include "harness.h"

enum { ROWS = 7, WIDTH = 597 };

static float to_bfloat16(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits += 0x7fff + ((bits >> 16) & 1);
    bits &= 0xffff0000u;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

void layer_norm(int rows, int width, const float *x, const float *gamma, const float *beta,
                float *y, float *mean, float *rstd) {
    const double eps = 1e-5;
    for (int r = 0; r < rows; r++) {
        const float *in = x + r * width;
        double m = 0;
        for (int c = 0; c < width; c++) m += in[c];
        m /= width;
        double var = 0;
        for (int c = 0; c < width; c++) var += (in[c] - m) * (in[c] - m);
        var /= width;
        double sigma = sqrt(var + eps);
        for (int c = 0; c < width; c++) {
            double normal = (in[c] - m) / sigma;
            y[r * width + c] = to_bfloat16((float)(normal * gamma[c] + beta[c]));
        }
        mean[r] = (float)m;
        rstd[r] = (float)(1 / sigma);
    }
}

int main(void) {
    static float x[ROWS * WIDTH], y[ROWS * WIDTH], gamma[WIDTH], beta[WIDTH];
    float mean[ROWS], rstd[ROWS];
    for (int i = 0; i < ROWS * WIDTH; i++) {
        double spread = 0.02 * (1 + i / WIDTH);
        x[i] = to_bfloat16((float)(0.25 + spread * (noise(1, i) - 0.3)));
    }
    for (int i = 0; i < WIDTH; i++) gamma[i] = 0.5 + noise(2, i);
    for (int i = 0; i < WIDTH; i++) beta[i] = noise(3, i) - 0.5;
    layer_norm(ROWS, WIDTH, x, gamma, beta, y, mean, rstd);
    for (int i = 0; i < ROWS * WIDTH; i++) output("y", i, y[i]);
    for (int i = 0; i < ROWS; i++) output("mean", i, mean[i]);
    for (int i = 0; i < ROWS; i++) output("rstd", i, rstd[i]);
    return 0;
}

// A dense layer y = scale * (W x) + bias for a few vectors, in double precision.
// W and x hold values that half precision represents exactly.
#include <cmath>
#include <vector>
#include "harness.h"

using Vector = std::vector<double>;

static double round_to_half(double value) {
    int exponent;
    std::frexp(value, &exponent);
    double step = std::ldexp(1.0, exponent < -13 ? -24 : exponent - 11);
    return std::nearbyint(value / step) * step;
}

void dense(int batch, int outputs, int inputs, const double *w, const double *x,
           const double *scale, const double *bias, double *y) {
    for (int b = 0; b < batch; b++) {
        for (int o = 0; o < outputs; o++) {
            double sum = 0;
            for (int i = 0; i < inputs; i++) {
                sum += w[o * inputs + i] * x[b * inputs + i];
            }
            y[b * outputs + o] = scale[o] * sum + bias[o];
        }
    }
}

int main() {
    const int batch = 3, outputs = 26, inputs = 151;
    Vector w(outputs * inputs), x(batch * inputs), scale(outputs), bias(outputs);
    Vector y(batch * outputs);
    for (int i = 0; i < outputs * inputs; i++) w[i] = round_to_half(noise(1, i) - 0.5);
    for (int i = 0; i < batch * inputs; i++) x[i] = round_to_half(4 * noise(2, i) - 2);
    for (int i = 0; i < outputs; i++) scale[i] = 0.5 + noise(3, i);
    for (int i = 0; i < outputs; i++) bias[i] = noise(4, i) - 0.5;
    dense(batch, outputs, inputs, w.data(), x.data(), scale.data(), bias.data(), y.data());
    for (int i = 0; i < batch * outputs; i++) output("y", i, y[i]);
    return 0;
}

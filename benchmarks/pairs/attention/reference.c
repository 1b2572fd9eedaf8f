/* Causal multi-head attention in three passes: scores, softmax, weighted values.
   Tensors are [token][head][channel]. */
#include <math.h>
#include "harness.h"

enum { TOKENS = 37, HEADS = 3, CHANNELS = 6, SIZE = TOKENS * HEADS * CHANNELS };

void attention(const float *q, const float *k, const float *v, float *out) {
    float weight[TOKENS];
    for (int t = 0; t < TOKENS; t++) {
        for (int h = 0; h < HEADS; h++) {
            const float *query = q + (t * HEADS + h) * CHANNELS;
            float top = -INFINITY;
            for (int s = 0; s <= t; s++) {
                const float *key = k + (s * HEADS + h) * CHANNELS;
                float dot = 0.0f;
                for (int c = 0; c < CHANNELS; c++) dot += query[c] * key[c];
                weight[s] = dot / sqrtf(CHANNELS);
                if (weight[s] > top) top = weight[s];
            }
            float total = 0.0f;
            for (int s = 0; s <= t; s++) {
                weight[s] = expf(weight[s] - top);
                total += weight[s];
            }
            for (int c = 0; c < CHANNELS; c++) {
                float mix = 0.0f;
                for (int s = 0; s <= t; s++) {
                    mix += weight[s] / total * v[(s * HEADS + h) * CHANNELS + c];
                }
                out[(t * HEADS + h) * CHANNELS + c] = mix;
            }
        }
    }
}

int main(void) {
    static float q[SIZE], k[SIZE], v[SIZE], out[SIZE];
    for (int i = 0; i < SIZE; i++) {
        q[i] = 4 * noise(1, i) - 2;
        k[i] = 4 * noise(2, i) - 2;
        v[i] = 2 * noise(3, i) - 1;
    }
    attention(q, k, v, out);
    for (int i = 0; i < SIZE; i++) output("out", i, out[i]);
    return 0;
}

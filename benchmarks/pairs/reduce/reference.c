/* The calibrated total of each channel of a recording, its largest sample, and where that
   sample first occurs. The samples come from a coarse converter, so ties are common. */
#include "harness.h"

enum { CHANNELS = 3, SAMPLES = 1777 };

void channel_stats(int channels, int samples, const float *raw, const float *gain,
                   const float *offset, double *total, float *peak, int *where) {
    for (int c = 0; c < channels; c++) {
        double sum = 0;
        float largest = 0;
        int at = -1;
        for (int t = 0; t < samples; t++) {
            float level = gain[c] * (raw[c * samples + t] - offset[c]);
            sum += level;
            if (at < 0 || level > largest) {
                largest = level;
                at = t;
            }
        }
        total[c] = sum;
        peak[c] = largest;
        where[c] = at;
    }
}

int main(void) {
    static float raw[CHANNELS * SAMPLES];
    const float gain[CHANNELS] = {0.013f, 0.021f, 0.017f};
    const float offset[CHANNELS] = {31.5f, 262.25f, 74.75f};
    double total[CHANNELS];
    float peak[CHANNELS];
    int where[CHANNELS];
    for (int i = 0; i < CHANNELS * SAMPLES; i++) raw[i] = (int)(256 * noise(1, i));
    channel_stats(CHANNELS, SAMPLES, raw, gain, offset, total, peak, where);
    for (int c = 0; c < CHANNELS; c++) output("total", c, total[c]);
    for (int c = 0; c < CHANNELS; c++) output("peak", c, peak[c]);
    for (int c = 0; c < CHANNELS; c++) output("where", c, where[c]);
    return 0;
}

/* A 3 x 3 convolution with zero padding, bias and ReLU. Images are NCHW and filters OIHW. */
#include "harness.h"

enum { BATCH = 2, CIN = 3, COUT = 6, HEIGHT = 9, WIDTH = 11 };

void conv_relu(const float *image, const float *filter, const float *bias, float *feature) {
    for (int n = 0; n < BATCH; n++) {
        for (int o = 0; o < COUT; o++) {
            for (int y = 0; y < HEIGHT; y++) {
                for (int x = 0; x < WIDTH; x++) {
                    float sum = bias[o];
                    for (int c = 0; c < CIN; c++) {
                        const float *plane = image + (n * CIN + c) * HEIGHT * WIDTH;
                        const float *taps = filter + (o * CIN + c) * 9;
                        for (int r = 0; r < 3; r++) {
                            for (int s = 0; s < 3; s++) {
                                int yy = y + r - 1;
                                int xx = x + s - 1;
                                if (yy < 0 || yy >= HEIGHT || xx < 0 || xx >= WIDTH) continue;
                                sum += taps[3 * r + s] * plane[yy * WIDTH + xx];
                            }
                        }
                    }
                    feature[((n * COUT + o) * HEIGHT + y) * WIDTH + x] = sum > 0 ? sum : 0;
                }
            }
        }
    }
}

int main(void) {
    enum { PIXELS = BATCH * HEIGHT * WIDTH };
    static float image[PIXELS * CIN], filter[COUT * CIN * 9], bias[COUT], feature[PIXELS * COUT];
    for (int i = 0; i < PIXELS * CIN; i++) image[i] = 8 * noise(1, i) - 4;
    for (int i = 0; i < COUT * CIN * 9; i++) filter[i] = noise(2, i) - 0.5;
    for (int i = 0; i < COUT; i++) bias[i] = noise(3, i) - 0.25;
    conv_relu(image, filter, bias, feature);
    for (int i = 0; i < PIXELS * COUT; i++) output("feature", i, feature[i]);
    return 0;
}

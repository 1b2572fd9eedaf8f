#ifndef HOURS
#define HOURS 1
#endif
static void warm(float *t, int columns) {
    const float rate = 0.25f * HOURS;
    for (int col = 0; col < columns; col++) {
        t[col] += rate * col;
        if (t[col] > 273) t[col] = 273;
    }
}

int main(void) {
    float t[4] = {270, 271, 272, 273};
    warm(t, 4);
    return 0;
}

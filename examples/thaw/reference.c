/* Frozen ground that warms a little in each step, until its ice starts to melt.
 * Usage: reference [WIDTH [STEPS]] */
#include <stdio.h>
#include <stdlib.h>

void thaw(int width, float sun, const float *albedo, const float *old, float *heat, float *ice) {
    for (int row = 0; row < width; row++) {
        for (int column = 0; column < width; column++) {
            int cell = row * width + column;
            int west = column > 0 ? cell - 1 : cell, east = column < width - 1 ? cell + 1 : cell;
            int south = row > 0 ? cell - width : cell, north = row < width - 1 ? cell + width : cell;
            float around = old[west] + old[east] + old[south] + old[north];
            float next = old[cell] + 0.01f * (around - 4.0f * old[cell]);
            next += sun * (1.0f - albedo[cell]);
            if (next > 273.15f && ice[cell] > 0.0f) {
                float melted = 0.25f * (next - 273.15f);
                ice[cell] -= melted;
                next -= 3.0f * melted;
            }
            heat[cell] = next;
        }
    }
}

int main(int count, char **words) {
    int width = count > 1 ? atoi(words[1]) : 256, steps = count > 2 ? atoi(words[2]) : 100;
    int cells = width * width;
    float *albedo = malloc(cells * sizeof(float)), *ice = malloc(cells * sizeof(float));
    float *old = malloc(cells * sizeof(float)), *heat = malloc(cells * sizeof(float));
    for (int cell = 0; cell < cells; cell++) {
        albedo[cell] = 0.3f + 0.6f * (rand() % 10007) / 10007;
        ice[cell] = 20.0f + rand() % 997 / 100.0f;
        old[cell] = 253.0f + rand() % 1009 / 500.0f;
    }
    for (int step = 0; step < steps; step++) {
        thaw(width, 42.0f / steps, albedo, old, heat, ice);
        float *spare = old;
        old = heat;
        heat = spare;
    }
    double total = 0;
    for (int cell = 0; cell < cells; cell++) total += ice[cell];
    printf("mean ice %.6f\n", total / cells);
    return 0;
}

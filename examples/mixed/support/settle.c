/* Half of each level's rain falls to the next. Level 0 is the highest. */
void settle(double *rain, int columns, int levels, double *ground) {
    for (int i = 0; i < columns; i++) {
        double falling = 0;
        for (int k = 0; k < levels; k++) {
            falling = (rain[k * columns + i] + falling) / 2;
            rain[k * columns + i] = falling;
        }
        ground[i] += falling;
    }
}

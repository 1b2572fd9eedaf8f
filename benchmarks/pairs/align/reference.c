/* The score table of a global alignment of two DNA sequences, filled row by row. */
#include "harness.h"

enum { ROWS = 53, COLS = 41, GAP = 4 };

static int substitution(int a, int b) {
    if (a == b) return 5;
    return a % 2 == b % 2 ? -1 : -3;
}

void align(int m, int n, const unsigned char *a, const unsigned char *b, int *score) {
    int width = n + 1;
    for (int j = 0; j <= n; j++) score[j] = -GAP * j;
    for (int i = 1; i <= m; i++) {
        score[i * width] = -GAP * i;
        for (int j = 1; j <= n; j++) {
            int best = score[(i - 1) * width + j - 1] + substitution(a[i - 1], b[j - 1]);
            int deletion = score[(i - 1) * width + j] - GAP;
            int insertion = score[i * width + j - 1] - GAP;
            if (deletion > best) best = deletion;
            if (insertion > best) best = insertion;
            score[i * width + j] = best;
        }
    }
}

int main(void) {
    static unsigned char a[ROWS], b[COLS];
    static int score[(ROWS + 1) * (COLS + 1)];
    for (int i = 0; i < ROWS; i++) a[i] = (int)(4 * noise(1, i));
    for (int j = 0; j < COLS; j++) b[j] = noise(2, j) < 0.8 ? a[j + j / 5] : (int)(4 * noise(3, j));
    align(ROWS, COLS, a, b, score);
    for (int i = 0; i < (ROWS + 1) * (COLS + 1); i++) output("score", i, score[i]);
    return 0;
}

/* Keeps the records whose length lies in a range, in order, and gives each kept record its
   number and its byte offset in the packed file. */
#include "harness.h"

enum { RECORDS = 1100 };

int select_records(int count, const int *length, int shortest, int longest, int *source,
                   int *offset) {
    int kept = 0;
    int bytes = 0;
    for (int r = 0; r < count; r++) {
        if (length[r] < shortest || length[r] > longest) continue;
        int padded = (length[r] + 7) / 8 * 8;
        source[kept] = r;
        offset[kept] = bytes;
        bytes += padded;
        kept++;
    }
    offset[kept] = bytes;  /* the end of the file */
    return kept;
}

int main(void) {
    static int length[RECORDS], source[RECORDS], offset[RECORDS + 1];
    for (int i = 0; i < RECORDS; i++) length[i] = (int)(500 * noise(1, i));
    int kept = select_records(RECORDS, length, 120, 440, source, offset);
    output("kept", 0, kept);
    for (int i = 0; i < RECORDS; i++) output("source", i, source[i]);
    for (int i = 0; i <= RECORDS; i++) output("offset", i, offset[i]);
    return 0;
}

/* Part of diaggen/record.h: the hash of a name, and the checksum of a chunk. */

/* FNV-1a. */
DIAG_HOT diag_u64 diag_hash(const char *text) {
    diag_u64 hash = 0xcbf29ce484222325;
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

DIAG_HOT unsigned diag_sum(const void *start, size_t bytes) {
    const diag_u32 *words = (const diag_u32 *)start;
    unsigned total = 0;
    unsigned partial[16] = {0}; /* so that the additions need not wait for each other */
    size_t index = 0;
    for (; index + 16 <= bytes / 4; index += 16)
        for (size_t lane = 0; lane < 16; lane++) partial[lane] += words[index + lane];
    for (; index < bytes / 4; index++) total += words[index];
    for (size_t lane = 0; lane < 16; lane++) total += partial[lane];
    return total;
}

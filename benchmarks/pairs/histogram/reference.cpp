// Feature hashing: each event's key picks a bucket and a sign, and the bucket gathers the
// signed weights and a count. An event whose weight is NaN was not measured and is left out.
#include <cmath>
#include <cstdint>
#include <vector>
#include "harness.h"

static uint32_t hash_key(uint32_t key) {
    const uint64_t multiplier = 48271, increment = 11, prime = 2147483647;
    uint64_t mixed = (multiplier * key + increment) % prime;
    return static_cast<uint32_t>(mixed);
}

void hash_features(int events, const uint32_t *key, const float *weight, int buckets,
                   double *mass, int *hits) {
    for (int b = 0; b < buckets; b++) {
        mass[b] = 0;
        hits[b] = 0;
    }
    for (int e = 0; e < events; e++) {
        if (std::isnan(weight[e])) continue;
        uint32_t h = hash_key(key[e]);
        int b = (h / 2) % buckets;
        if (h % 2 == 1) {
            mass[b] -= weight[e];
        } else {
            mass[b] += weight[e];
        }
        hits[b] += 1;
    }
}

int main() {
    const int events = 2500, buckets = 75;
    std::vector<uint32_t> key(events);
    std::vector<float> weight(events);
    for (int i = 0; i < events; i++) {
        key[i] = noise(1, i) < 0.15 ? 4242 : 37 * static_cast<uint32_t>(65536 * noise(2, i));
        weight[i] = noise(3, i) < 0.01 ? NAN : static_cast<float>(0.1 + 1.7 * noise(4, i));
    }
    std::vector<double> mass(buckets);
    std::vector<int> hits(buckets);
    hash_features(events, key.data(), weight.data(), buckets, mass.data(), hits.data());
    for (int b = 0; b < buckets; b++) output("mass", b, mass[b]);
    for (int b = 0; b < buckets; b++) output("hits", b, hits[b]);
    return 0;
}

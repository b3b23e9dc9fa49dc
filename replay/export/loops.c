#include "replay/export/loops.h"

#include "base/map.h"
#include "base/memory.h"

// A round ends where its first item comes again; this many such places are tried.
enum { MOST_LENGTHS = 256 };

// Polynomial hashes modulo 2^61 - 1 compare any two runs in constant time. Modulo 2^64, regular
// patterns would collide.
static const uint64_t PRIME = (UINT64_C(1) << 61) - 1;
static const uint64_t BASE = 0x1b873593cc9e2d51 & ((UINT64_C(1) << 60) - 1);

static uint64_t multiply(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return ((uint64_t)(product & PRIME) + (uint64_t)(product >> 61)) % PRIME;
}

static uint64_t power_of_base(size_t exponent) {
    uint64_t power = 1;
    for (uint64_t square = BASE; exponent > 0; exponent /= 2, square = multiply(square, square)) {
        power = exponent % 2 == 1 ? multiply(power, square) : power;
    }
    return power;
}

LoopFinder loop_finder_new(const uint32_t *items, size_t count) {
    LoopFinder finder = {memory_zeroed(count + 1, sizeof(uint64_t)),
                         memory_zeroed(count, sizeof(size_t))};
    Map latest = {0};
    for (size_t i = 0; i < count; i++) {
        finder.prefix_hashes[i + 1] =
            (multiply(finder.prefix_hashes[i], BASE) + items[i] + 1) % PRIME;
        finder.next_equal[i] = count;
        size_t *earlier = map_get(&latest, items[i]);
        if (earlier != NULL) {
            *earlier = i;
        }
        map_put(&latest, items[i], &finder.next_equal[i]);
    }
    map_free(&latest);
    return finder;
}

static uint64_t hash_of(const LoopFinder *finder, size_t start, size_t length, uint64_t shift) {
    return (finder->prefix_hashes[start + length] + PRIME -
            multiply(finder->prefix_hashes[start], shift)) %
           PRIME;
}

Loop loop_finder_at(const LoopFinder *finder, size_t start, size_t end) {
    Loop best = {1, 1};
    size_t again = finder->next_equal[start];
    for (int tried = 0; tried < MOST_LENGTHS && again - start <= (end - start) / 2;) {
        Loop loop = {again - start, 1};
        again = finder->next_equal[again];
        // A multiple of the best length, within what that covers, repeats no further.
        if (best.rounds > 1 && loop.length % best.length == 0 &&
            loop.length < best.length * best.rounds) {
            continue;
        }
        tried++;
        uint64_t shift = power_of_base(loop.length);
        uint64_t first = hash_of(finder, start, loop.length, shift);
        while (start + (loop.rounds + 1) * loop.length <= end &&
               hash_of(finder, start + loop.rounds * loop.length, loop.length, shift) == first) {
            loop.rounds++;
        }
        best =
            loop.rounds > 1 && loop.length * loop.rounds > best.length * best.rounds ? loop : best;
    }
    return best;
}

void loop_finder_free(LoopFinder *finder) {
    free(finder->prefix_hashes);
    free(finder->next_equal);
}

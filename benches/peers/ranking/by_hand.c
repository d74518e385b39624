/* A product of embeddings, a rank within groups and a lookup, as a C programmer would write them. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef float Eight __attribute__((vector_size(32), aligned(4)));

/* `width` is a multiple of 16. */
void dots(const float *rows, const float *query, size_t width, size_t count, double *scores) {
    for (size_t item = 0; item < count; item++, rows += width) {
        Eight low = {0}, high = {0};
        for (size_t at = 0; at < width; at += 16) {
            low += *(const Eight *)(rows + at) * *(const Eight *)(query + at);
            high += *(const Eight *)(rows + at + 8) * *(const Eight *)(query + at + 8);
        }
        Eight sum = low + high;
        scores[item] = ((sum[0] + sum[4]) + (sum[2] + sum[6])) + ((sum[1] + sum[5]) + (sum[3] + sum[7]));
    }
}

typedef struct {
    int64_t group;
    double score;
    size_t item;
} Entry;

static int by_group_and_score(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->group != b->group) return a->group < b->group ? -1 : 1;
    return (a->score < b->score) - (a->score > b->score);
}

/* No two scores are equal. */
void ranks(const int64_t *groups, const double *scores, size_t count, double *places) {
    Entry *entries = malloc(count * sizeof *entries);
    if (!entries) abort();
    for (size_t item = 0; item < count; item++) entries[item] = (Entry){groups[item], scores[item], item};
    qsort(entries, count, sizeof *entries, by_group_and_score);
    for (size_t at = 0, first = 0; at < count; at++) {
        if (entries[at].group != entries[first].group) first = at;
        places[entries[at].item] = (double)(at - first + 1);
    }
    free(entries);
}

/* Open addressing with linear probing, under a third full. No key is 0. */
enum { BITS = 15, SLOTS = 1 << BITS };
static struct {
    int64_t key;
    double value;
} table[SLOTS];

static size_t slot_of(int64_t key) {
    size_t slot = (uint64_t)key * 0x9e3779b97f4a7c15u >> (64 - BITS);
    while (table[slot].key != key && table[slot].key != 0) slot = (slot + 1) % SLOTS;
    return slot;
}

void insert(int64_t key, double value) {
    size_t slot = slot_of(key);
    table[slot].key = key;
    table[slot].value = value;
}

void look_up(const int64_t *keys, size_t count, double *values) {
    for (size_t item = 0; item < count; item++) {
        size_t slot = slot_of(keys[item]);
        values[item] = table[slot].key ? table[slot].value : NAN;
    }
}

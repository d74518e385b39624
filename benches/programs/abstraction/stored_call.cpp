// stored_call.ds with std::function.
#include <cstdio>
#include <functional>
#include <vector>

using Stage = std::function<unsigned(unsigned)>;

Stage make_stage(unsigned seed) {
    unsigned amount = seed >> 8, shift = 1 + seed % 15;
    switch (seed >> 30) {
        case 0: return [amount](unsigned x) { return x + amount; };
        case 1: return [shift](unsigned x) { return x ^ (x >> shift); };
        case 2: return [amount, shift](unsigned x) { return x * (2 * shift + 1) + amount; };
        default: return [shift](unsigned x) { return (x << shift) | (x >> (32 - shift)); };
    }
}

constexpr int STAGES = 16, ROUNDS = 4000000;

// Volatile, so that the compiler cannot know which lambda a stage holds, and every call stays indirect.
volatile unsigned first_seed = 1;

int main() {
    std::vector<Stage> stages;
    unsigned seed = first_seed;
    for (int i = 0; i < STAGES; i++) {
        seed = seed * 1664525 + 1013904223;
        stages.push_back(make_stage(seed));
    }

    unsigned checksum = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned value = round;
        for (const Stage &stage : stages) value = stage(value);
        checksum += value;
    }
    std::printf("%u\n", checksum);
}

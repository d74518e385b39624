// What calls cost from C and C++. An argument is the number of rounds.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "measure.hpp"

static int rounds = 2000;

void compare(const char *title, int count, const std::vector<Contender> &contenders) {
    using Clock = std::chrono::steady_clock;
    std::vector<double> best(contenders.size(), INFINITY);
    for (int round = 0; round < rounds; round++) {
        double expected = 0;
        for (size_t at = 0; at < contenders.size(); at++) {
            auto start = Clock::now();
            double result = contenders[at].run();
            std::chrono::duration<double, std::nano> time = Clock::now() - start;
            best[at] = std::min(best[at], time.count() / count);
            if (at == 0) expected = result;
            if (result == expected) continue;
            std::fprintf(stderr, "%s gives %g, not %g\n", contenders[at].name, result, expected);
            std::exit(1);
        }
    }
    std::printf("%s\n", title);
    for (size_t at = 0; at < contenders.size(); at++)
        std::printf("  %-32s %7.2f ns %6.2fx\n", contenders[at].name, best[at], best[at] / best[0]);
}

std::string read(const std::string &path) {
    std::stringstream text;
    text << std::ifstream(HERE "/" + path).rdbuf();
    return text.str();
}

int main(int count, char **arguments) {
    if (count > 1) rounds = std::atoi(arguments[1]);
    compare_calls();
    compare_frames();
}

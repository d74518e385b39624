// Times several ways to do the same work, in turns.
#pragma once

#include <functional>
#include <string>
#include <vector>

struct Contender {
    const char *name;
    // Does the work once, and gives a number on which all must agree.
    std::function<double()> run;
};

// Prints each one's best time for one of the `count` things that it does, and its ratio to the first.
void compare(const char *title, int count, const std::vector<Contender> &contenders);

// The text of a file, by its path from the benchmark's folder.
std::string read(const std::string &path);

void compare_calls();
void compare_frames();

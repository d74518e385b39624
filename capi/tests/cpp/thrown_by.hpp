// Checks that something throws.
#pragma once

#include <cstdlib>
#include <iostream>

template <class Exception, class Action> static Exception thrown_by(Action action) {
    try {
        action();
    } catch (const Exception &exception) {
        return exception;
    }
    std::cerr << "nothing was thrown\n";
    std::abort();
}

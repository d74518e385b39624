// A correct host, for AddressSanitizer. Its argument names a JIT mode.

#include <cstdio>
#include <cstring>
#include <string>

#include "dsvm.hpp"

// An exception passes through frames whose guard zones the sanitizer must then clear.
__attribute__((noinline)) static int deep(int depth) {
    char text[40], copy[40];
    std::snprintf(text, sizeof text, "%d", depth);
    std::strcpy(copy, text);
    if (depth == 0) throw dsvm::Failure(copy);
    return deep(depth - 1) + copy[0];
}

__attribute__((noinline)) static int wide(int byte) {
    char bytes[2000];
    std::memset(bytes, byte, sizeof bytes);
    return static_cast<int>(strnlen(bytes, sizeof bytes));
}

int main(int, char **words) {
    dsvm::Engine engine;
    engine.set_jit(std::string(words[1]) == "off" ? dsvm::Jit::Off : dsvm::Jit::Eager);
    engine.add_function("deep", [](int depth) { return deep(depth); });
    engine.add_function("wide", [](int byte) { return wide(byte); });
    auto program = engine.compile(
        "test.ds", "int f(int n) { try { return deep(n); } catch (...) { return wide(n); } }");
    auto f = program.function<int(int)>("f");

    // One instance runs on the stack of another, and the host throws on its own afterwards.
    dsvm::Instance inner(program);
    engine.add_function("nested", [&](int n) { return inner.call(f, n); });
    auto nesting = engine.compile(
        "test.ds", "int g(int n) { try { return deep(nested(n) % 7); } catch (...) { return wide(n); } }");
    int total = inner.call(f, 5) + dsvm::Instance(nesting).call(nesting.function<int(int)>("g"), 5);
    try {
        deep(5);
    } catch (const dsvm::Failure &) {
        total += wide(1);
    }
    if (total == 6000) std::puts("passed");
}

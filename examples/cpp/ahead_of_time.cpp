// Runs a script at full speed in a host that maps no executable memory. Give it rules/rules.ds.

#include <fstream>
#include <iostream>
#include <sstream>

#include "dsvm.hpp"

extern "C" const dsvm_aot_code rules;

int main(int count, char **arguments) {
    if (count != 2) return 2;
    std::stringstream source;
    source << std::ifstream(arguments[1]).rdbuf();

    dsvm::Engine engine;
    engine.add_function("discount", [](int count) { return count >= 10 ? 0.25 : 0.0; });
    engine.set_jit(dsvm::Jit::Off);
    engine.link_aot(rules);

    dsvm::Program program = engine.compile(arguments[1], source.str());
    auto price = program.function<double(double, int)>("price");
    std::cout << "price = " << dsvm::Instance(program).call(price, 2.0, 10) << "\n";
}

// The host of examples/c/following.c, in C++.

#include <cstdlib>
#include <iostream>

#include "dsvm.hpp"

int main(int count, char **arguments) try {
    const char *token = std::getenv("DSVM_TOKEN");
    if (count != 2 || !token) {
        std::cerr << "usage: DSVM_TOKEN=... following URL\n";
        return 2;
    }
    std::string url = arguments[1];
    dsvm::Engine engine;
    dsvm::Schema schema;
    schema.item<double>("ctr");

    auto feed = dsvm::Followed::start({url, token, "feed.dsf", "feed.json"}, engine, schema);

    dsvm::Follow follow = {url, token, "lift.ds", "lift.json"};
    follow.start_with = "int lift() { return 1; }";
    follow.on_change = [](std::string_view status) { std::cerr << status << "\n"; };
    auto script = dsvm::FollowedScript::start(follow, engine);

    auto lift = script.program.function<int()>("lift");
    dsvm::Instance instance(script.program);
    dsvm::Scorer scorer;
    std::vector<double> ctr = {0.25};
    const dsvm::Data inputs[] = {{"ctr", ctr}};
    for (std::string user; std::cin >> user;) {
        auto scores = feed.score_user(scorer, user, {1, inputs});
        double score = instance.call(lift) * scores.output().values[0];
        std::cout << scores.version() << " scores " << score << std::endl;
    }
    std::cerr << feed.status() << "\n" << script.status() << "\n";
} catch (const dsvm::Error &error) {
    std::cerr << error.what() << "\n";
    return 1;
}

// constraint_graph.ds in C++. The graph has cycles of pointers, so the solver owns all of its nodes.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <variant>
#include <vector>

struct Range {
    int low, high;

    Range operator+(Range other) const { return {low + other.low, high + other.high}; }
    Range operator-(Range other) const { return {low - other.high, high - other.low}; }
    Range operator&(Range other) const { return {std::max(low, other.low), std::min(high, other.high)}; }
    bool operator==(const Range &) const = default;
};

constexpr int HORIZON = 10'000;

struct Constraint;

struct Variable {
    Range range;
    std::vector<Constraint *> watchers = {};
};

struct Gap { Variable *earlier, *later; Range gap; };
struct Sum { Variable *left, *right, *total; };
struct Latest { Variable *first, *second, *latest; };
using Rule = std::variant<Gap, Sum, Latest>;

struct Constraint {
    Rule rule;
    bool is_queued = false;
};

struct Solver {
    std::deque<Variable> variables;
    std::deque<Constraint> constraints;
    std::deque<Constraint *> queue;
    long narrowings = 0;

    Variable *variable(Range range = {0, HORIZON}) { return &variables.emplace_back(range); }

    void add(Rule rule, std::initializer_list<Variable *> watched) {
        Constraint *constraint = &constraints.emplace_back(rule);
        for (Variable *variable : watched) variable->watchers.push_back(constraint);
        enqueue(constraint);
    }

    void enqueue(Constraint *constraint) {
        if (constraint->is_queued) return;
        constraint->is_queued = true;
        queue.push_back(constraint);
    }

    void narrow(Variable *variable, Range allowed) {
        Range narrowed = variable->range & allowed;
        if (narrowed == variable->range) return;
        variable->range = narrowed;
        narrowings++;
        for (Constraint *watcher : variable->watchers) enqueue(watcher);
    }

    void apply(const Gap &it) {
        narrow(it.later, it.earlier->range + it.gap);
        narrow(it.earlier, it.later->range - it.gap);
    }

    void apply(const Sum &it) {
        narrow(it.total, it.left->range + it.right->range);
        narrow(it.left, it.total->range - it.right->range);
        narrow(it.right, it.total->range - it.left->range);
    }

    void apply(const Latest &it) {
        Range first = it.first->range, second = it.second->range;
        narrow(it.latest, {std::max(first.low, second.low), std::max(first.high, second.high)});
        narrow(it.first, {0, it.latest->range.high});
        narrow(it.second, {0, it.latest->range.high});
    }

    void propagate() {
        while (!queue.empty()) {
            Constraint *constraint = queue.front();
            queue.pop_front();
            constraint->is_queued = false;
            std::visit([this](const auto &rule) { apply(rule); }, constraint->rule);
        }
    }
};

long seed = 1;

int random_below(int bound) {
    seed = seed * 16807 % 2147483647;
    return seed % bound;
}

std::vector<Variable *> plan(Solver &solver, size_t count) {
    std::vector<Variable *> jobs = {solver.variable({0, 100})};
    auto recent = [&] { return jobs[jobs.size() - 1 - random_below(std::min<int>(jobs.size(), 10))]; };
    while (jobs.size() < count) {
        Variable *job = solver.variable(), *before = recent();
        switch (random_below(3)) {
            case 0: solver.add(Gap{before, job, {random_below(10), 30}}, {before, job}); break;
            case 1: {
                Variable *delay = solver.variable({1, 20});
                solver.add(Sum{before, delay, job}, {before, delay, job});
                break;
            }
            default: {
                Variable *other = recent();
                solver.add(Latest{before, other, job}, {before, other, job});
            }
        }
        jobs.push_back(job);
    }
    return jobs;
}

int main() {
    long narrowings = 0, total = 0;
    for (int round = 0; round < 400; round++) {
        Solver solver;
        auto jobs = plan(solver, 300);
        solver.propagate();
        for (Variable *job : jobs) {
            int start = (job->range.low + job->range.high) / 2;
            solver.narrow(job, {start, start});
            solver.propagate();
        }
        for (const Variable *job : jobs) total += job->range.low;
        narrowings += solver.narrowings;
    }
    std::printf("%ld %ld\n", narrowings, total);
}

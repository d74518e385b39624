// Threads rank the host's own structs with a script, while the main thread keeps replacing it.
// Every result is checked to come from one whole version, and never from one that was refused.

#include <atomic>
#include <iostream>
#include <thread>

#include "dsvm.hpp"

enum class Format : uint8_t { Text, Video };

struct Item {
    Format format;
    int clicks;
    double score;
};

struct Request {
    double video_affinity;
};

DSVM_TYPE(Format);
DSVM_TYPE(Item);

// It scores the items, and returns its version.
using Rank = int(dsvm::Span<Item>);

constexpr int WORKERS = 3, RELOADS = 20;

static dsvm::Engine make_engine() {
    dsvm::Engine engine;
    engine.add_enum<Format>({{"TEXT", Format::Text}, {"VIDEO", Format::Video}});
    engine.add_struct<Item>({
        DSVM_FIELD(Item, format),
        DSVM_FIELD(Item, clicks),
        DSVM_FIELD(Item, score),
    });
    engine.add_function("affinity", [](dsvm::Caller &caller, Format format) {
        return format == Format::Video ? caller.state<Request>().video_affinity : 1.0;
    });
    return engine;
}

// The version is in two functions, so a call that mixed versions would contradict itself.
static std::string script(int version, const std::string &result_type = "int") {
    std::string number = std::to_string(version);
    return "double weigh(const Item *item) { return " + number + " * item->clicks; }\n" +
           result_type +
           " rank(Item items[]) {\n"
           "    for (int i = 0; i < len(items); i++)\n"
           "        items[i].score = weigh(&items[i]) * affinity(items[i].format);\n"
           "    return " +
           number +
           ";\n"
           "}\n";
}

static bool is_ranked_by(int version, const std::vector<Item> &items, const Request &request) {
    return version > 0 && std::all_of(items.begin(), items.end(), [&](const Item &item) {
               double affinity = item.format == Format::Video ? request.video_affinity : 1.0;
               return item.score == version * item.clicks * affinity;
           });
}

struct Progress {
    std::atomic<int> versions_seen[WORKERS] = {};
    std::atomic<int> wrong_calls = 0;
    std::atomic<bool> is_over = false;
};

static void serve(const dsvm::Program &program, const dsvm::Function<Rank> &rank, int worker,
                  Progress &progress) {
    Request request{2.0 + worker};
    std::vector<Item> items;
    for (int i = 1; i <= 50; i++) items.push_back({i % 3 ? Format::Text : Format::Video, i, 0});

    dsvm::Instance instance(program);
    while (!progress.is_over) {
        int version = instance.call_with(request, rank, items);
        if (!is_ranked_by(version, items, request)) progress.wrong_calls++;
        progress.versions_seen[worker] = version;
        std::this_thread::yield();
    }
}

int main() {
    dsvm::Engine engine = make_engine();
    dsvm::Program program = engine.compile("rank.ds", script(1));
    dsvm::Function<Rank> rank = program.function<Rank>("rank");

    Progress progress;
    std::vector<std::thread> workers;
    for (int worker = 0; worker < WORKERS; worker++)
        workers.emplace_back([&, worker] { serve(program, rank, worker, progress); });

    int refused = 0;
    for (int version = 2; version < 2 + RELOADS; version++) {
        program.reload(engine, "rank.ds", script(version));
        // One bad version does not compile. The other has a `rank` of the wrong type.
        std::string bad = script(-version, version % 2 ? "itn" : "long");
        try {
            program.reload(engine, "rank.ds", bad);
        } catch (const dsvm::Error &) {
            refused++;
        }
        for (auto &seen : progress.versions_seen)
            while (seen != version && !progress.wrong_calls) std::this_thread::yield();
    }
    progress.is_over = true;
    for (auto &worker : workers) worker.join();

    std::cout << RELOADS << " reloads, " << refused << " refused, " << progress.wrong_calls
              << " calls saw a mixed or bad version\n";
    return refused == RELOADS && progress.wrong_calls == 0 ? 0 : 1;
}

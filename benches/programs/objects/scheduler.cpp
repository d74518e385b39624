// scheduler.ds in C++. A batch owns its tasks, and all else points to them.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <memory>
#include <queue>
#include <vector>

enum class Priority { Background, Normal, Urgent };

struct Task {
    int id;
    Priority priority;
    int duration;
    std::function<void(long)> on_finish = {};
    int waiting_for = 0;
    std::vector<Task *> dependents = {};
};

struct IsLessUrgent {
    bool operator()(const Task *a, const Task *b) const {
        return a->priority != b->priority ? a->priority < b->priority : a->id > b->id;
    }
};

struct Running {
    long ends_at;
    Task *task;

    bool operator<(const Running &other) const {
        return ends_at != other.ends_at ? ends_at > other.ends_at : task->id > other.task->id;
    }
};

struct Scheduler {
    size_t workers;
    long now = 0;
    std::priority_queue<Task *, std::vector<Task *>, IsLessUrgent> ready = {};
    std::priority_queue<Running> running = {};

    void submit(Task *task, const std::vector<Task *> &prerequisites) {
        for (Task *earlier : prerequisites) earlier->dependents.push_back(task);
        task->waiting_for = std::ssize(prerequisites);
        if (task->waiting_for == 0) ready.push(task);
    }

    void run() {
        while (!ready.empty() || !running.empty()) {
            while (!ready.empty() && running.size() < workers) {
                Task *task = ready.top();
                ready.pop();
                running.push({now + task->duration, task});
            }
            auto [ends_at, task] = running.top();
            running.pop();
            now = ends_at;
            task->on_finish(now);
            for (Task *dependent : task->dependents)
                if (--dependent->waiting_for == 0) ready.push(dependent);
        }
    }
};

struct Report { int late = 0; long checksum = 0; };

long seed = 1;

int random_below(int bound) {
    seed = seed * 16807 % 2147483647;
    return seed % bound;
}

int main() {
    Scheduler scheduler = {.workers = 8};
    Report report;
    for (int batch = 0; batch < 500; batch++) {
        std::vector<std::unique_ptr<Task>> tasks;
        for (int id = 0; id < 1000; id++) {
            auto priority = static_cast<Priority>(random_below(3));
            auto task = std::make_unique<Task>(id, priority, 1 + random_below(20));
            if (task->priority == Priority::Urgent) {
                long deadline = scheduler.now + id;
                task->on_finish = [&report, deadline](long now) { report.late += now > deadline; };
            } else {
                task->on_finish = [&report, id](long now) { report.checksum = (report.checksum * 31 + now + id) % 1'000'003; };
            }
            std::vector<Task *> prerequisites;
            for (int left = std::min(id, random_below(4)); left > 0; left--)
                prerequisites.push_back(tasks[random_below(id)].get());
            scheduler.submit(task.get(), prerequisites);
            tasks.push_back(std::move(task));
        }
        scheduler.run();
    }
    std::printf("%ld %d %ld\n", scheduler.now, report.late, report.checksum);
}

// Nothing joins the thread that compiles overlays, and valgrind reports one that is still there.
#pragma once

#include <assert.h>
#include <stdio.h>
#include <threads.h>

// Waits until the process has no thread but this one.
static inline void wait_until_alone(void) {
    for (int threads = 0; threads != 1; thrd_yield()) {
        FILE *status = fopen("/proc/self/status", "r");
        assert(status);
        for (char line[256]; fgets(line, sizeof line, status);)
            sscanf(line, "Threads: %d", &threads);
        fclose(status);
    }
}

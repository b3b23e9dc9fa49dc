#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"

static const double FIRST_DELAY = 0.5;
static const double INTERVAL = 0.2;

static double next_showing;
static bool shown;

void progress_clear(void) {
    if (shown) {
        fputs("\r\033[K", stderr);
        shown = false;
    }
}

// True if the caller is to write the line anew.
static bool is_due(void) {
    if (clock_seconds() < next_showing) {
        return false;
    }
    next_showing = clock_seconds() + INTERVAL;
    return shown = true;
}

static void show(const char *file, uint64_t read, uint64_t total) {
    if (file == NULL) {
        progress_clear();
    }
    if (file == NULL || !is_due()) {
        return;
    }
    fprintf(stderr, "\r\033[Kcudnnlog: read %s", figure_bytes(read).text);
    if (total >= read && total > 0) {
        fprintf(stderr, " of %s (%.0f%%)", figure_bytes(total).text,
                100 * (double)read / (double)total);
    }
}

JobProgress *progress_on_terminal(void) {
    next_showing = clock_seconds() + FIRST_DELAY;
    return isatty(STDERR_FILENO) ? show : NULL;
}

void progress_of_sweep(size_t operation, size_t total, size_t choices) {
    if (is_due()) {
        fprintf(stderr, "\r\033[Kcudnnlog: sweeping operation %zu of %zu; %s choice%s tried",
                operation, total, figure_count(choices).text, plural(choices));
    }
}

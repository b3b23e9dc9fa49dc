#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"

static const double FIRST_DELAY = 0.5;
static const double INTERVAL = 0.2;

static double next_showing;
static bool shown;

static void show(const char *file, uint64_t read, uint64_t total) {
    if (file == NULL && shown) {
        fputs("\r\033[K", stderr);
        shown = false;
    }
    if (file == NULL || clock_seconds() < next_showing) {
        return;
    }
    next_showing = clock_seconds() + INTERVAL;
    shown = true;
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

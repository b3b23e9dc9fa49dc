#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"

void complain(const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    Text printable = {0};
    Slice rest = text_slice(&message);
    Slice line;
    while (slice_take_piece(&rest, '\n', &line)) {
        text_add(&printable, printable.size == 0 ? "cudnnlog: " : "          ");
        text_add_printable(&printable, line);
        text_add(&printable, "\n");
    }
    fputs(text_string(&printable), stderr);
    text_free(&printable);
    text_free(&message);
}

void complain_of_damage(const Job *job) {
    if (job->skipped.count > 0) {
        complain("%s was not used: %s%s", job->skipped.items[0].file, job->skipped.items[0].reason,
                 job->skipped.count > 1 ? "; summary lists the other such files" : "");
    }
    if (job->damage.count > 0) {
        const Damage *first = &job->damage.items[0];
        uint64_t count = job->damage.count + job->unkept_damage;
        complain("%s:%" PRIu64 ": %s%s", first->file, first->line, first->message,
                 count > 1 ? "; summary --all lists the other damaged parts of the log" : "");
    }
}

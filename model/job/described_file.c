#include "model/job/described_file.h"

#include <inttypes.h>

// cuDNN's log has every call that the program made, but often not the status of the one that
// failed. It also lacks a graph that the frontend refused by itself.
static bool adds_to_log(const DescribedFile *described, const DescribedCall *call,
                        LoggedByCudnn logged) {
    bool is_of_other_process = described->has_records && call->origin != ORIGIN_FRONTEND;
    return !logged.has_arguments ||
           (described_call_failed(call) && (!logged.has_failed_computation || is_of_other_process));
}

void described_file_choose_calls(DescribedFile *described, LoggedByCudnn logged, Job *job) {
    size_t kept = 0;
    for (size_t i = 0; i < described->calls.count; i++) {
        const DescribedCall *call = described->calls.items[kept] = described->calls.items[i];
        kept += adds_to_log(described, call, logged);
    }
    described->calls.count = kept;
    if (described->unattributed > 0 && !logged.has_arguments) {
        job_add_damage(
            job, described->file, described->first_unattributed_line,
            arena_printf(&job->arena,
                         "the frontend's log does not say which graph ran in %" PRIu64
                         " execution%s, of which this is the first; cuDNN's own log does",
                         described->unattributed, plural(described->unattributed)));
    }
}

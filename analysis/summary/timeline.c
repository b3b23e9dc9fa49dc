#include "analysis/summary/timeline.h"

#include "model/job/environment.h"

static void merge_pairs(uint64_t slots[TIMELINE_SLOTS], size_t offset) {
    uint64_t merged[TIMELINE_SLOTS] = {0};
    for (size_t i = 0; i < TIMELINE_SLOTS; i++) {
        merged[offset + i / 2] += slots[i];
    }
    memcpy(slots, merged, sizeof merged);
}

// Doubles the span. The second file of a job may start before the first.
static void widen(Timeline *timeline, bool into_the_past) {
    size_t offset = into_the_past ? TIMELINE_SLOTS / 2 : 0;
    for (size_t t = 0; t < timeline->track_count; t++) {
        merge_pairs(timeline->tracks[t].calls, offset);
        merge_pairs(timeline->tracks[t].computing, offset);
    }
    timeline->slot_seconds *= 2;
    timeline->start -= (double)offset * timeline->slot_seconds;
}

static bool slot_at(const Timeline *timeline, double seconds, size_t *slot) {
    double position = (seconds - timeline->start) / timeline->slot_seconds;
    bool inside = position >= 0 && position < TIMELINE_SLOTS;
    *slot = inside ? (size_t)position : 0;
    return inside;
}

bool timeline_slot(const Timeline *timeline, const char *time, size_t *slot) {
    double seconds = 0;
    return timeline->track_count > 0 && time_in_seconds(time, &seconds) &&
           slot_at(timeline, seconds, slot);
}

const Track *timeline_track(const Timeline *timeline, const LogThread *thread) {
    for (size_t t = 0; t < timeline->track_count; t++) {
        if (timeline->tracks[t].thread == thread) {
            return &timeline->tracks[t];
        }
    }
    return timeline->shares_last_track ? &timeline->tracks[TIMELINE_TRACKS - 1] : NULL;
}

void timeline_add(Timeline *timeline, const Call *call) {
    double seconds = 0;
    if (!time_in_seconds(call->time, &seconds)) {
        return;
    }
    if (timeline->track_count == 0) {
        timeline->start = seconds;
        timeline->slot_seconds = 1e-6;
    }
    size_t slot = 0;
    while (!slot_at(timeline, seconds, &slot)) {
        widen(timeline, seconds < timeline->start);
    }
    if (timeline_track(timeline, call->place.thread) == NULL) {
        timeline->shares_last_track = timeline->track_count == TIMELINE_TRACKS;
        if (!timeline->shares_last_track) {
            timeline->tracks[timeline->track_count++].thread = call->place.thread;
        }
    }
    Track *track =
        &timeline->tracks[timeline_track(timeline, call->place.thread) - timeline->tracks];
    track->calls[slot]++;
    track->computing[slot] += call_computes(call);
}

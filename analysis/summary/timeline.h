// Counts each thread's calls over time. The number of time slots is fixed, so they get wider as the
// log goes on.
#pragma once

#include "model/calls/call.h"

enum { TIMELINE_SLOTS = 256, TIMELINE_TRACKS = 24 };

typedef struct {
    const LogThread *thread;
    uint64_t calls[TIMELINE_SLOTS], computing[TIMELINE_SLOTS];
} Track;

// Zeroed, it is empty.
typedef struct {
    Track tracks[TIMELINE_TRACKS];
    size_t track_count;
    bool shares_last_track; // further threads went into it
    double start, slot_seconds;
} Timeline;

void timeline_add(Timeline *timeline, const Call *call);
// The track that has the thread's calls, or NULL.
const Track *timeline_track(const Timeline *timeline, const LogThread *thread);
// Returns false if the time is missing or lies outside the timeline.
bool timeline_slot(const Timeline *timeline, const char *time, size_t *slot);

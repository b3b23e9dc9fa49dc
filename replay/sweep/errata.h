// --errata: works out from a sweep which engines a file has to block, and what that changes.
#pragma once

#include "replay/sweep/errata_rules.h"

// A convolution that gets another engine.
typedef struct {
    const Measured *before;
    const Measured *after; // it has passed the checks; NULL if no choice could be checked here
    // What it gets if the program forbids TF32 or non-deterministic engines, where the log does not
    // tell. It has passed too. NULL if that makes no difference.
    const Measured *after_if_strict;
} ErrataChange;

typedef enum {
    OBSTACLE_ATTENTION,
    OBSTACLE_LEGACY_CONVOLUTION,
    OBSTACLE_OTHER_CALL,      // the frameworks look only their convolutions up in the file
    OBSTACLE_NO_ENGINE_KNOWN, // the engine that failed cannot be run here
    OBSTACLE_NO_ENGINE_WORKS, // of those that the framework could take
    OBSTACLE_ENGINE_NEEDED,   // blocking it would leave the convolution at `other` with none
} ObstacleKind;

// A failure that no rule can avoid.
typedef struct {
    ObstacleKind kind;
    CallPlace place, other;
} ErrataObstacle;

typedef struct Errata {
    const char *path;  // where the caller writes the file
    ErrataRules rules; // empty if there is no file to write
    VECTOR(ErrataChange) changes;
    VECTOR(ErrataObstacle) obstacles;
    size_t convolution_count;
    bool other_machine; // one of them may have been logged by another cuDNN or model of GPU
    // The GPU's time for all logged calls of those convolutions. Each of the `untimed` ones is left
    // out of both, because it has no time with the file or none without it.
    double seconds_before, seconds_after;
    size_t untimed;
} Errata;

// The result points into `results`.
Errata errata_of_results(const Results *results);
void errata_free(Errata *errata);

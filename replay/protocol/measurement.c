#include "replay/protocol/measurement.h"

#include <stdio.h>

void measurement_note_attempt(Measurement *measurement, const Attempt *attempt) {
    measurement->outcome = attempt->kind;
    memcpy(measurement->status, attempt->status, sizeof measurement->status);
    snprintf(measurement->detail, sizeof measurement->detail, "%.319s",
             attempt->detail[0] != '\0' ? attempt->detail : attempt->reason);
}

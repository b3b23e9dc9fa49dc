#include "report/replay/blame_report.h"

static const struct {
    const char *key, *words;
} culprits[] = {
    [BLAME_UNKNOWN] = {"unknown", "not known"},
    [BLAME_CUDNN] = {"cudnn", "cuDNN"},
    [BLAME_INPUTS] = {"inputs", "the inputs"},
};

void page_blame(Page *page, const Blame *blame) {
    if (blame != NULL) {
        page_line(page, blame->culprit == BLAME_UNKNOWN ? TONE_DOUBT : TONE_BAD, "BLAME", "%s: %s",
                  culprits[blame->culprit].words, blame->reason);
    }
}

void json_add_blame(cJSON *object, const Blame *blame) {
    if (blame != NULL) {
        json_add_text(object, "blame", culprits[blame->culprit].key);
        json_add_text(object, "blame_reason", blame->reason);
    }
}

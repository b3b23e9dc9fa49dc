#include "record/library/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static Settings settings;

static const char *text_of(const char *variable) {
    const char *value = getenv(variable);
    return value != NULL ? strdup(value) : NULL;
}

static uint64_t number_of(const char *variable) {
    const char *value = getenv(variable);
    return value != NULL ? strtoull(value, NULL, 10) : 0;
}

static void read_settings(void) {
    settings = (Settings){text_of(FOLDER_VARIABLE),
                          number_of(SECTION_VARIABLE),
                          text_of(SOCKET_VARIABLE),
                          number_of(VALUES_LIMIT_VARIABLE),
                          text_of(HELD_LINES_VARIABLE),
                          number_of(COOKIE_VARIABLE),
                          number_of("CUDA_LAUNCH_BLOCKING") != 0};
}

// Another library's constructor can call cuDNN before this library's has run.
const Settings *settings_get(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

// The program may clear its environment before it calls cuDNN.
__attribute__((constructor)) static void read_settings_early(void) {
    settings_get();
}

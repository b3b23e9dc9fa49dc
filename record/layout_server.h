// Answers the library's questions about the layouts of calls, on a socket in a private folder.
#pragma once

#include <pthread.h>
#include <regex.h>

#include "base/error.h"

// Zeroed, it is closed.
typedef struct {
    bool is_open, is_running, has_pattern;
    int socket;
    regex_t pattern;
    pthread_t thread;
} LayoutServer;

// `pattern` is that of --save, or NULL.
bool layout_server_open(LayoutServer *server, const char *path, const char *pattern, Error *error);
// The caller must not fork after this.
void layout_server_start(LayoutServer *server);
void layout_server_close(LayoutServer *server);

#include "record/library/layouts.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "record/library/settings.h"

enum { MOST_KEPT = 4096, ANSWER_SECONDS = 30, MOST_PROBLEMS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Map kept;
static atomic_bool is_recorder_gone;

bool layouts_can_be_asked(void) {
    return !is_recorder_gone;
}

Layout *layout_retain(Layout *layout) {
    layout->users++;
    return layout;
}

void layout_release(Layout *layout) {
    if (layout != NULL && --layout->users == 0) {
        free(layout);
    }
}

static bool transfer(int socket, char *bytes, size_t size, bool sends) {
    while (size > 0) {
        ssize_t done =
            sends ? send(socket, bytes, size, MSG_NOSIGNAL) : recv(socket, bytes, size, 0);
        if (done == 0 || (done < 0 && errno != EINTR)) {
            return false;
        }
        bytes += done > 0 ? done : 0;
        size -= done > 0 ? (size_t)done : 0;
    }
    return true;
}

static bool ask_recorder(Slice light_log, CallLayout *layout) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", settings_get()->socket);
    int peer = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval limit = {.tv_sec = ANSWER_SECONDS};
    bool answered =
        peer >= 0 && setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
        setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        connect(peer, (const struct sockaddr *)&address, sizeof address) == 0 &&
        transfer(peer, (char *)light_log.data, light_log.size, true) &&
        shutdown(peer, SHUT_WR) == 0 && transfer(peer, (char *)layout, sizeof *layout, false);
    if (peer >= 0) {
        close(peer);
    }
    return answered;
}

static bool replace_by_index(uint64_t *address, Addresses addresses) {
    for (size_t i = 0; i < addresses.count; i++) {
        if (addresses.items[i] == *address) {
            *address = i + 1;
            return true;
        }
    }
    return *address == 0;
}

Layout *layouts_ask(Slice light_log, Addresses addresses) {
    static atomic_uint problems;
    if (is_recorder_gone) {
        return NULL;
    }
    Layout *layout = layout_retain(memory_zeroed(1, sizeof *layout));
    CallLayout *call = &layout->call;
    if (!ask_recorder(light_log, call)) {
        is_recorder_gone = true;
        log_message(
            "the recorder did not answer, so calls that were new after that have no digests");
        layout_release(layout);
        return NULL;
    }
    for (size_t i = 0; i < call->buffer_count; i++) {
        ScanBuffer *scan = &call->buffers[i].scan;
        if (!replace_by_index(&scan->address, addresses) ||
            !replace_by_index(&scan->list, addresses)) {
            snprintf(call->problem, sizeof call->problem, "%s is not among its arguments",
                     call->buffers[i].entry.name);
        }
    }
    if (call->problem[0] != '\0') {
        call->buffer_count = 0;
        if (problems++ < MOST_PROBLEMS) {
            log_message("a call of %s has no digests: %s", call->function, call->problem);
        }
    }
    return layout;
}

Layout *layouts_find(uint64_t key) {
    pthread_mutex_lock(&lock);
    Layout *layout = map_get(&kept, key);
    layout = layout != NULL ? layout_retain(layout) : NULL;
    pthread_mutex_unlock(&lock);
    return layout;
}

void layouts_keep(uint64_t key, Layout *layout) {
    pthread_mutex_lock(&lock);
    if (kept.count == MOST_KEPT) {
        for (size_t i = 0; i < kept.capacity; i++) {
            layout_release(kept.slots[i].value);
        }
        map_free(&kept);
    }
    if (map_get(&kept, key) == NULL) {
        map_put(&kept, key, layout_retain(layout));
    }
    pthread_mutex_unlock(&lock);
}

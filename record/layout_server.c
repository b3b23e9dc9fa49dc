#include "record/layout_server.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "record/call_layout.h"

enum { LARGEST_QUESTION = 8 * 1024 * 1024, PIECE = 64 * 1024, QUESTION_SECONDS = 5 };

bool layout_server_open(LayoutServer *server, const char *path, const char *pattern, Error *error) {
    int code = pattern != NULL ? regcomp(&server->pattern, pattern, REG_EXTENDED | REG_NOSUB) : 0;
    if (code != 0) {
        char reason[128];
        regerror(code, &server->pattern, reason, sizeof reason);
        return FAIL(error, "--save needs a regular expression, and \"%s\" is none: %s", pattern,
                    reason);
    }
    server->has_pattern = pattern != NULL;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    server->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    server->is_open = server->socket >= 0;
    return (server->is_open &&
            bind(server->socket, (const struct sockaddr *)&address, sizeof address) == 0 &&
            listen(server->socket, SOMAXCONN) == 0) ||
           FAIL(error, "cannot listen on %s: %s", path, strerror(errno));
}

// A process that is stopped in the middle of a question must not hold up the others for long.
static void answer(const LayoutServer *server, int peer) {
    struct timeval limit = {.tv_sec = QUESTION_SECONDS};
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    Text question = {0};
    ssize_t got = 0;
    while (question.size < LARGEST_QUESTION &&
           (got = recv(peer, text_reserve(&question, PIECE), PIECE, 0)) > 0) {
        question.size += (size_t)got;
    }
    if (got == 0) {
        CallLayout *layout = memory_zeroed(1, sizeof *layout);
        call_layout_read(text_slice(&question), server->has_pattern ? &server->pattern : NULL,
                         layout);
        send(peer, layout, sizeof *layout, MSG_NOSIGNAL);
        free(layout);
    }
    text_free(&question);
}

// Shutting the socket down makes accept fail with EINVAL.
static void *serve(void *context) {
    const LayoutServer *server = context;
    for (;;) {
        int peer = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC);
        if (peer >= 0) {
            answer(server, peer);
            close(peer);
        } else if (errno != EINTR && errno != ECONNABORTED) {
            return NULL;
        }
    }
}

void layout_server_start(LayoutServer *server) {
    server->is_running =
        server->is_open && pthread_create(&server->thread, NULL, serve, server) == 0;
}

void layout_server_close(LayoutServer *server) {
    if (server->is_running) {
        shutdown(server->socket, SHUT_RDWR);
        pthread_join(server->thread, NULL);
    }
    if (server->is_open) {
        close(server->socket);
    }
    if (server->has_pattern) {
        regfree(&server->pattern);
    }
    *server = (LayoutServer){0};
}

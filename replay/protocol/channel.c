#include "replay/protocol/channel.h"

#include <errno.h>
#include <unistd.h>

void channel_send(const Channel *channel, MessageKind kind, const void *payload, size_t size) {
    MessageHeader header = {kind, channel->progress->step, size};
    Text message = {0};
    text_append(&message, (Slice){(const char *)&header, sizeof header});
    text_append(&message, (Slice){payload, size});
    for (Slice rest = text_slice(&message); rest.size > 0;) {
        ssize_t written = write(channel->pipe, rest.data, rest.size);
        if (written < 0 && errno != EINTR) {
            _exit(1);
        }
        rest = slice_skip(rest, written > 0 ? (size_t)written : 0);
    }
    text_free(&message);
}

void channel_send_text(const Channel *channel, MessageKind kind, const char *text) {
    channel_send(channel, kind, text, strlen(text) + 1);
}

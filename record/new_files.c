#include "record/new_files.h"

#include <dirent.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

void new_files_open(NewFiles *files, const char *folder) {
    *files = (NewFiles){folder, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                        inotify_init1(IN_NONBLOCK | IN_CLOEXEC), .stop = eventfd(0, EFD_CLOEXEC)};
    if (files->created >= 0 && inotify_add_watch(files->created, folder, IN_CREATE) < 0) {
        close(files->created);
        files->created = -1;
    }
}

static void rename_if_new(NewFiles *files, const char *name) {
    Slice rest = slice_of(name);
    uint64_t id = 0;
    if (!slice_take(&rest, NEW_FILE_PREFIX) || !slice_take_unsigned(&rest, &id)) {
        return;
    }
    Text old = {0};
    Text new = {0};
    text_printf(&old, "%s/%s", files->folder, name);
    text_printf(&new, "%s/" RENAMED_PREFIX "%" PRIu64 "-%zu.log", files->folder, id,
                ++files->count);
    if (rename(old.data, new.data) == 0) {
        eventfd_write(files->renamed, 1);
    }
    text_free(&old);
    text_free(&new);
}

static void search_folder(NewFiles *files) {
    struct dirent **entries = NULL;
    int count = scandir(files->folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        rename_if_new(files, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static void take_events(NewFiles *files) {
    _Alignas(struct inotify_event) char events[4096];
    ssize_t size = read(files->created, events, sizeof events);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        if (event->len > 0) {
            rename_if_new(files, event->name);
        }
        at += (ssize_t)(sizeof *event + event->len);
    }
}

// The folder is searched as well, because a file that another machine creates gives no event.
static void *watch(void *context) {
    NewFiles *files = context;
    struct pollfd sources[] = {{files->stop, .events = POLLIN}, {files->created, .events = POLLIN}};
    for (int ready = 0; sources[0].revents == 0;) {
        (ready > 0 ? take_events : search_folder)(files);
        ready = poll(sources, COUNT_OF(sources), files->created >= 0 ? 500 : 20);
    }
    return NULL;
}

void new_files_start(NewFiles *files) {
    files->is_running = pthread_create(&files->thread, NULL, watch, files) == 0;
}

void new_files_finish(NewFiles *files) {
    if (files->is_running) {
        eventfd_write(files->stop, 1);
        pthread_join(files->thread, NULL);
        files->is_running = false;
    }
    search_folder(files);
}

void new_files_close(NewFiles *files) {
    close(files->renamed);
    close(files->created);
    close(files->stop);
}

#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/job/recording.h"
#include "record/notes.h"

enum { POLL_MILLISECONDS = 40, DRIVER_SECONDS = 10 };
static const double NOTES_SECONDS = 0.25;

static bool make_folders(Recorder *recorder, Error *error) {
    Text path = {0};
    for (const char *end = recorder->options.folder; *end != '\0';) {
        end = strchrnul(end + 1, '/');
        text_clear(&path);
        text_append(&path, slice_between(recorder->options.folder, end));
        bool made = mkdir(path.data, 0777) == 0;
        if (!made && errno != EEXIST && access(path.data, F_OK) != 0) {
            error_format(error, "cannot make the folder %s: %s", path.data, strerror(errno));
            text_free(&path);
            return false;
        }
        recorder->made_folder |= made;
    }
    text_free(&path);
    return true;
}

static const char *notes_path(Recorder *recorder) {
    return arena_printf(&recorder->follower.arena, "%s/" RECORDING_NAME, recorder->follower.folder);
}

static bool claim_folder(Recorder *recorder, Error *error) {
    char *whole = realpath(recorder->options.folder, NULL);
    if (whole == NULL) {
        return FAIL(error, "cannot use the folder %s: %s", recorder->options.folder,
                    strerror(errno));
    }
    follower_start(&recorder->follower, whole, &recorder->options);
    free(whole);
    int notes = open(notes_path(recorder), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (notes >= 0) {
        close(notes);
        return true;
    }
    return errno == EEXIST
               ? FAIL(error, "%s holds a recording already; name another folder",
                      recorder->options.folder)
               : FAIL(error, "cannot write into %s: %s", recorder->options.folder, strerror(errno));
}

static void withdraw(Recorder *recorder) {
    unlink(notes_path(recorder));
    if (recorder->made_folder) {
        rmdir(recorder->follower.folder);
    }
}

bool recorder_prepare(Recorder *recorder, Error *error) {
    if (!program_hold_signals(&recorder->program, error) || !make_folders(recorder, error) ||
        !claim_folder(recorder, error)) {
        return false;
    }
    if (!attachment_prepare(&recorder->attachment, &recorder->options, recorder->follower.folder,
                            &recorder->follower.held, error)) {
        withdraw(recorder);
        return false;
    }
    return true;
}

static void save_notes(Recorder *recorder) {
    bool written =
        notes_write(&recorder->options, &recorder->program, &recorder->driver, &recorder->follower);
    recorder->notes_error = written ? 0 : errno;
    recorder->follower.has_news = false;
}

// The loop wakes at once for a new file, since its process may end before its libraries are listed.
static void follow_until_the_end(Recorder *recorder, DriverProbe *probe) {
    Follower *follower = &recorder->follower;
    struct pollfd sources[] = {{recorder->program.signals, .events = POLLIN},
                               {follower->new_files.renamed, .events = POLLIN}};
    double next_notes = 0;
    for (bool is_behind = false; !recorder->program.ended;) {
        poll(sources, COUNT_OF(sources), is_behind ? 0 : POLL_MILLISECONDS);
        is_behind = follower_poll(follower);
        follower->has_news |= driver_probe_take(probe, 0, &recorder->driver);
        if (follower->has_news && clock_seconds() >= next_notes) {
            save_notes(recorder);
            next_notes = clock_seconds() + NOTES_SECONDS;
        }
        program_attend(&recorder->program);
    }
}

int recorder_run(Recorder *recorder, Error *error) {
    save_notes(recorder);
    int failure = program_start(&recorder->program, recorder->options.command,
                                recorder->attachment.variables.items, error);
    if (failure != 0) {
        withdraw(recorder);
        return failure;
    }
    DriverProbe probe = driver_probe_start();
    new_files_start(&recorder->follower.new_files);
    layout_server_start(&recorder->attachment.server);
    follow_until_the_end(recorder, &probe);
    save_notes(recorder);
    recorder->staying_files = follower_finish(&recorder->follower);
    driver_probe_take(&probe, DRIVER_SECONDS, &recorder->driver);
    driver_probe_stop(&probe);
    save_notes(recorder);
    return 0;
}

void recorder_free(Recorder *recorder) {
    attachment_free(&recorder->attachment);
    follower_free(&recorder->follower);
}

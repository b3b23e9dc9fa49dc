#include "record/library/log_output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "record/library/held_lines.h"
#include "record/library/settings.h"

static struct {
    int file; // 0 until it is open
    struct stat opened;
    uint64_t size;
    HeldLines *held; // NULL if every line is written at once
} output;
static atomic_bool is_stopped;

uint64_t log_output_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

bool log_output_is_open(void) {
    return output.file != 0;
}

bool log_output_is_stopped(void) {
    return is_stopped;
}

// Processes in separate PID namespaces can have the same id.
static int create_file(LogName *name) {
    char path[PATH_MAX];
    int file = -1;
    do {
        name->start = log_output_now();
        snprintf(name->tag, sizeof name->tag, "%d-%06" PRIx64, getpid(), name->start & 0xFFFFFF);
        snprintf(path, sizeof path, "%s/" NEW_FILE_PREFIX "%s.log", settings_get()->folder,
                 name->tag);
        file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (file < 0 && errno == EEXIST);
    return file;
}

// The program may have closed all its files, and opened one of its own with the same number.
static bool still_has_file(void) {
    struct stat now;
    return fstat(output.file, &now) == 0 && now.st_ino == output.opened.st_ino &&
           now.st_dev == output.opened.st_dev;
}

// A file's mode tells the recorder, since changing that takes no space.
static void stop(const char *reason) {
    dprintf(STDERR_FILENO, "cudnnlog: process %d goes on unrecorded: %s\n", getpid(), reason);
    is_stopped = true;
    if (output.held != NULL) {
        output.held->has_stopped = true;
    }
    if (still_has_file()) {
        fchmod(output.file, output.opened.st_mode | S_ISVTX);
    }
}

// A program that closes all its files and opens others would reuse a low number.
static int move_high(int file) {
    enum { HIGH = 1000, MARGIN = 24 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int moved = fcntl(file, F_DUPFD_CLOEXEC,
                      limit.rlim_cur > HIGH + MARGIN ? HIGH : (int)limit.rlim_cur * 3 / 4);
    close(file);
    return moved;
}

// Gives NULL if the recorder is out of reach, as from another container or machine.
static HeldLinesTable *map_table(void) {
    const Settings *settings = settings_get();
    struct stat status;
    if (settings->held_lines == NULL || stat(settings->held_lines, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size != sizeof(HeldLinesTable)) {
        return NULL;
    }
    int file = open(settings->held_lines, O_RDWR | O_CLOEXEC);
    uint64_t cookie = 0;
    void *table =
        pread(file, &cookie, sizeof cookie, 0) > 0 && cookie == settings->cookie
            ? mmap(NULL, sizeof(HeldLinesTable), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
            : MAP_FAILED;
    close(file);
    return table != MAP_FAILED ? table : NULL;
}

static HeldLines *take_holder(void) {
    static HeldLinesTable *table;
    table = table != NULL ? table : map_table();
    uint64_t index = table != NULL ? table->taken++ : MOST_HOLDERS;
    if (index >= MOST_HOLDERS) {
        return NULL;
    }
    table->holders[index].inode = output.opened.st_ino;
    return &table->holders[index];
}

void log_output_open(LogName *name) {
    int file = create_file(name);
    output.file = file >= 0 ? move_high(file) : -1;
    if (output.file < 0 || fstat(output.file, &output.opened) != 0) {
        stop(strerror(errno));
        return;
    }
    output.held = take_holder();
}

// The system call is made directly because write is a point at which a thread can be cancelled.
static void write_out(Slice rest) {
    if (!is_stopped && !still_has_file()) {
        stop("the program has closed the file of its log");
    }
    while (rest.size > 0 && !is_stopped) {
        long written = syscall(SYS_write, output.file, rest.data, rest.size);
        if (written >= 0) {
            rest = slice_skip(rest, (size_t)written);
            output.size += (uint64_t)written;
        } else if (errno != EINTR) {
            stop(strerror(errno));
        }
    }
}

void log_output_flush(void) {
    if (output.held != NULL && output.held->size > 0) {
        write_out((Slice){output.held->bytes, output.held->size});
        output.held->size = is_stopped ? output.held->size : 0;
    }
}

// The size is stored last, so the recorder never sees half a line.
void log_output_add(Slice line, bool may_wait) {
    HeldLines *held = output.held;
    may_wait &= held != NULL && line.size <= MOST_HELD_BYTES;
    if (!may_wait || held->size + line.size > MOST_HELD_BYTES) {
        log_output_flush();
    }
    if (!may_wait || is_stopped) {
        write_out(line);
        return;
    }
    if (held->size == 0) {
        held->offset = output.size;
    }
    memcpy(held->bytes + held->size, line.data, line.size);
    atomic_store_explicit(&held->size, held->size + line.size, memory_order_release);
}

void log_output_forget(void) {
    if (output.file > 0 && still_has_file()) {
        close(output.file);
    }
    memset(&output, 0, sizeof output);
}

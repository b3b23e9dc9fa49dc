#include "record/library/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "record/library/functions.h"
#include "record/library/settings.h"

// A new section has every call logged again. So a section that is mostly new calls may run over by
// this much.
enum { MOST_EXTRA_BYTES = 16 * 1024 * 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    int file; // 0 until it is open
    _Atomic bool is_stopped;
    char tag[48];
    uint64_t start; // in microseconds
    CallNumber calls;
    Text line;

    uint64_t section, section_bytes, template_bytes;
    uint64_t template_count;
    Map template_ids;
} state;

static _Thread_local uint64_t thread_id;

static uint64_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

bool log_is_stopped(void) {
    return state.is_stopped;
}

const char *log_tag(void) {
    return state.tag;
}

// The file's mode tells the recorder, since changing that takes no space.
static void stop(void) {
    dprintf(STDERR_FILENO, "cudnnlog: process %d goes on unrecorded: %s\n", getpid(),
            strerror(errno));
    struct stat status;
    if (state.file > 0 && fstat(state.file, &status) == 0) {
        fchmod(state.file, status.st_mode | S_ISVTX);
    }
    state.is_stopped = true;
}

// The system call is made directly because write is a point at which a thread can be cancelled.
static void write_line(void) {
    text_add(&state.line, "\n");
    state.section_bytes += state.line.size;
    for (Slice rest = text_slice(&state.line); rest.size > 0 && !state.is_stopped;) {
        long written = syscall(SYS_write, state.file, rest.data, rest.size);
        if (written >= 0) {
            rest = slice_skip(rest, (size_t)written);
        } else if (errno != EINTR) {
            stop();
        }
    }
    text_clear(&state.line);
}

static void start_section(void) {
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    state.section++;
    state.section_bytes = state.template_bytes = state.template_count = 0;
    map_free(&state.template_ids);
    text_printf(&state.line, LIGHT_SECTION "%d %" PRIu64 " %ld", getpid(), state.start,
                local.tm_gmtoff);
    write_line();
}

static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

static void reset_in_child(void) {
    if (state.file > 0) {
        close(state.file);
    }
    state.file = 0;
    state.calls = thread_id = 0;
    map_free(&state.template_ids);
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_for_fork, unlock_in_parent, reset_in_child);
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

static void lock_and_open(void) {
    pthread_mutex_lock(&lock);
    if (state.file != 0 || state.is_stopped) {
        return;
    }
    // Processes in separate PID namespaces can have the same id.
    char path[PATH_MAX];
    do {
        state.start = microseconds();
        snprintf(state.tag, sizeof state.tag, "%d-%06" PRIx64, getpid(), state.start & 0xFFFFFF);
        snprintf(path, sizeof path, "%s/" NEW_FILE_PREFIX "%s.log", settings_get()->folder,
                 state.tag);
        state.file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (state.file < 0 && errno == EEXIST);
    state.file = state.file >= 0 ? move_high(state.file) : -1;
    if (state.file < 0) {
        stop();
    }
    start_section();
}

void log_format_hex(Text *text, uint64_t number) {
    char digits[17];
    char *start = digits + sizeof digits;
    do {
        *--start = "0123456789abcdef"[number % 16];
        number /= 16;
    } while (number > 0);
    *--start = ' ';
    text_append(text, slice_between(start, digits + sizeof digits));
}

static void begin_line(char letter, uint64_t number) {
    text_append(&state.line, (Slice){&letter, 1});
    text_add_count(&state.line, number);
}

static void add_time(void) {
    uint64_t now = microseconds();
    text_add(&state.line, " ");
    text_add_count(&state.line, now > state.start ? now - state.start : 0);
}

static CallNumber add_call(char letter, uint64_t template_id, Addresses addresses) {
    if (thread_id == 0) {
        thread_id = (uint64_t)syscall(SYS_gettid);
    }
    begin_line(letter, template_id);
    text_add(&state.line, " ");
    text_add_count(&state.line, thread_id);
    add_time();
    for (size_t i = 0; i < addresses.count; i++) {
        log_format_hex(&state.line, addresses.items[i]);
    }
    write_line();
    return ++state.calls;
}

static void end_full_section(void) {
    uint64_t limit = settings_get()->section_bytes;
    if (state.section_bytes >= limit && (state.section_bytes >= 2 * state.template_bytes ||
                                         state.section_bytes >= limit + MOST_EXTRA_BYTES)) {
        start_section();
    }
}

bool log_has_template(uint64_t key) {
    pthread_mutex_lock(&lock);
    bool has = map_get(&state.template_ids, key) != NULL;
    pthread_mutex_unlock(&lock);
    return has;
}

CallNumber log_repeat(uint64_t key, Addresses addresses) {
    lock_and_open();
    end_full_section();
    uintptr_t id = (uintptr_t)map_get(&state.template_ids, key);
    CallNumber call = id != 0 ? add_call(LIGHT_REPEAT, id, addresses) : 0;
    pthread_mutex_unlock(&lock);
    return call;
}

CallNumber log_new_call(Addresses addresses, TemplateId *template_id) {
    lock_and_open();
    end_full_section();
    if (template_id != NULL) {
        *template_id = (TemplateId){state.section, ++state.template_count};
    }
    CallNumber call =
        add_call(LIGHT_NEW_CALL, template_id != NULL ? template_id->id : 0, addresses);
    pthread_mutex_unlock(&lock);
    return call;
}

void log_keep_template(uint64_t key, TemplateId template_id) {
    pthread_mutex_lock(&lock);
    if (template_id.section == state.section) {
        map_put(&state.template_ids, key, word_pointer(template_id.id));
    }
    pthread_mutex_unlock(&lock);
}

// A line names its call by the number of calls that came after it.
void log_add(char letter, CallNumber call, Slice rest) {
    lock_and_open();
    begin_line(letter, state.calls - call);
    text_add(&state.line, " ");
    text_append(&state.line, rest);
    state.template_bytes += letter == LIGHT_RECORD ? rest.size : 0;
    write_line();
    pthread_mutex_unlock(&lock);
}

void log_return(CallNumber call, Slice failure) {
    lock_and_open();
    begin_line(LIGHT_RETURN, state.calls - call);
    add_time();
    text_append(&state.line, failure);
    write_line();
    pthread_mutex_unlock(&lock);
}

void log_message(const char *format, ...) {
    lock_and_open();
    text_printf(&state.line, "%c ", LIGHT_MESSAGE);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&state.line, format, arguments);
    va_end(arguments);
    write_line();
    pthread_mutex_unlock(&lock);
}

void log_format_record(Text *text, const char *record) {
    for (const char *line = record; *line != '\0'; line += strlen(line) + 1) {
        size_t start = text->size;
        text_add(text, line);
        for (char *at = text->data + start; (at = strpbrk(at, "\n\t\r")) != NULL; at++) {
            *at = *at == '\n' ? LIGHT_INNER_BREAK : ' ';
        }
        text_append(text, (Slice){&(char){LIGHT_LINE_END}, 1});
    }
}

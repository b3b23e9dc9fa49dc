#include "record/library/log_file.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "record/library/functions.h"
#include "record/library/log_output.h"
#include "record/library/settings.h"

// A new section has every call logged again. So a section that is mostly new calls may run over by
// this much.
enum { MOST_EXTRA_BYTES = 16 * 1024 * 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    LogName name;
    bool holds_lines;
    CallNumber calls;
    Text line;

    uint64_t section, section_bytes, template_bytes;
    uint64_t template_count;
    Map template_ids;
} state;

// Some of the keys of `template_ids`, which can be read without the lock. The rest is 0.
enum { RECENT_KEYS = 1024 };
static _Atomic uint64_t recent_keys[RECENT_KEYS];

static _Thread_local uint64_t thread_id;

bool log_is_stopped(void) {
    return log_output_is_stopped();
}

const char *log_tag(void) {
    return state.name.tag;
}

static void write_line(bool may_wait) {
    text_append(&state.line, (Slice){"\n", 1});
    state.section_bytes += state.line.size;
    log_output_add(text_slice(&state.line), may_wait && state.holds_lines);
    text_clear(&state.line);
}

// A forked child keeps its parent's offset, since another thread may have held the time zone's
// lock.
static long utc_offset(void) {
    static struct tm local;
    static pid_t asker;
    if (asker == 0 || asker == getpid()) {
        asker = getpid();
        localtime_r(&(time_t){time(NULL)}, &local);
    }
    return local.tm_gmtoff;
}

static void forget_templates(void) {
    map_free(&state.template_ids);
    for (size_t i = 0; i < RECENT_KEYS; i++) {
        recent_keys[i] = 0;
    }
}

static void start_section(void) {
    state.section++;
    state.section_bytes = state.template_bytes = state.template_count = 0;
    forget_templates();
    text_printf(&state.line, LIGHT_SECTION "%d %" PRIu64 " %ld", getpid(), state.name.start,
                utc_offset());
    write_line(false);
}

static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

static void reset_in_child(void) {
    log_output_forget();
    state.holds_lines = false;
    state.calls = thread_id = 0;
    forget_templates();
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_for_fork, unlock_in_parent, reset_in_child);
}

static void lock_and_open(void) {
    pthread_mutex_lock(&lock);
    if (!log_output_is_open() && !log_output_is_stopped()) {
        log_output_open(&state.name);
        start_section();
    }
}

void log_flush(bool flushes_again) {
    pthread_mutex_lock(&lock);
    state.holds_lines = flushes_again;
    log_output_flush();
    pthread_mutex_unlock(&lock);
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
    uint64_t now = log_output_now();
    text_add(&state.line, " ");
    text_add_count(&state.line, now > state.name.start ? now - state.name.start : 0);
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
    write_line(letter == LIGHT_REPEAT);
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
    _Atomic uint64_t *recent = &recent_keys[key % RECENT_KEYS];
    if (key != 0 && *recent == key) {
        return true;
    }
    pthread_mutex_lock(&lock);
    bool has = map_get(&state.template_ids, key) != NULL;
    *recent = has ? key : 0;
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
    write_line(letter == LIGHT_DIGESTS);
    pthread_mutex_unlock(&lock);
}

void log_return(CallNumber call, Slice failure) {
    lock_and_open();
    begin_line(LIGHT_RETURN, state.calls - call);
    add_time();
    text_append(&state.line, failure);
    write_line(failure.size == 0);
    pthread_mutex_unlock(&lock);
}

void log_message(const char *format, ...) {
    lock_and_open();
    text_printf(&state.line, "%c ", LIGHT_MESSAGE);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&state.line, format, arguments);
    va_end(arguments);
    write_line(false);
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

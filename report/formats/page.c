#include "report/formats/page.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { LABEL_WIDTH = 11, HANGING_INDENT = 2, NARROWEST = 40 };

Page page_open(FILE *out, const Job *job) {
    Page page = {.out = out, .names_files = job->files.count > 1};
    if (isatty(fileno(out))) {
        const char *no_colour = getenv("NO_COLOR");
        struct winsize size = {0};
        page.colour = no_colour == NULL || no_colour[0] == '\0';
        page.width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    }
    return page;
}

Page page_open_html(Html *html, const Job *job) {
    return (Page){.out = html->out, .html = html, .names_files = job->files.count > 1};
}

void page_close(Page *page) {
    text_free(&page->place);
}

static void write_wrapped(const Page *page, Slice text) {
    size_t indent = LABEL_WIDTH;
    while (page->width >= NARROWEST && text.size > page->width - indent) {
        const char *space = memrchr(text.data, ' ', page->width - indent + 1);
        space = space != NULL ? space : memchr(text.data, ' ', text.size);
        if (space == NULL) {
            break;
        }
        indent = LABEL_WIDTH + HANGING_INDENT;
        fprintf(page->out, "%.*s\n%*s", (int)(space - text.data), text.data, (int)indent, "");
        text = slice_between(space + 1, slice_end(text));
    }
    fprintf(page->out, "%.*s\n", SLICE_ARGS(text));
}

static void write_plain(const Page *page, Tone tone, const char *label, Slice raw) {
    static const char *const colours[] = {
        [TONE_PLAIN] = "\033[1m",
        [TONE_GOOD] = "\033[1;32m",
        [TONE_DOUBT] = "\033[1;33m",
        [TONE_BAD] = "\033[1;31m",
    };
    Text printable = {0};
    text_add_printable(&printable, raw);
    bool coloured = page->colour && label[0] != '\0';
    fprintf(page->out, "%s%-*s%s", coloured ? colours[tone] : "", LABEL_WIDTH, label,
            coloured ? "\033[0m" : "");
    write_wrapped(page, text_slice(&printable));
    text_free(&printable);
}

static void write_html(const Page *page, Tone tone, const char *label, Slice raw) {
    static const char *const classes[] = {
        [TONE_PLAIN] = "", [TONE_GOOD] = " good", [TONE_DOUBT] = " doubt", [TONE_BAD] = " bad"};
    fprintf(page->out, "<div class=\"line%s%s\"><b>%s</b><span>", label[0] != '\0' ? " first" : "",
            classes[tone], label);
    html_text(page->html, raw);
    fputs("</span></div>\n", page->out);
}

void page_line(Page *page, Tone tone, const char *label, const char *format, ...) {
    Text raw = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    (page->html ? write_html : write_plain)(page, tone, label, text_slice(&raw));
    text_free(&raw);
}

void page_more(Page *page, size_t hidden) {
    if (hidden > 0) {
        page_line(page, TONE_PLAIN, "", "and %s more%s", figure_count(hidden).text,
                  page->html ? "" : " (--all)");
    }
}

const char *page_place(Page *page, const CallPlace *place) {
    text_clear(&page->place);
    if (place->number != 0) {
        text_printf(&page->place, "call %" PRIu64 ", ", place->number);
    }
    text_printf(&page->place, "line %" PRIu64, place->line);
    if (page->names_files) {
        text_printf(&page->place, " of %s", place->thread->process->file);
    }
    return text_string(&page->place);
}

void page_damage(Page *page, const Job *job, size_t most) {
    size_t shown = job->damage.count < most ? job->damage.count : most;
    for (size_t i = 0; i < shown; i++) {
        const Damage *damage = &job->damage.items[i];
        bool names_file = !job_is_only_log(job, damage->file);
        page_line(page, TONE_DOUBT, i == 0 ? "LOG DAMAGE" : "", "line %" PRIu64 "%s%s: %s",
                  damage->line, names_file ? " of " : "", names_file ? damage->file : "",
                  damage->message);
    }
    uint64_t more = job->damage.count - shown + job->unkept_damage;
    if (more > 0) {
        page_line(page, TONE_DOUBT, "", "and %s more", figure_count(more).text);
    }
    shown = job->skipped.count < most ? job->skipped.count : most;
    for (size_t i = 0; i < shown; i++) {
        page_line(page, TONE_PLAIN, i == 0 ? "NOT USED" : "", "%s: %s", job->skipped.items[i].file,
                  job->skipped.items[i].reason);
    }
    page_more(page, job->skipped.count - shown);
}

void page_operation(Page *page, const char *label, uint64_t count, const Operation *operation,
                    bool with_knobs, const char *tail) {
    Text text = {0};
    operation_format(&text, operation, with_knobs);
    page_line(page, TONE_PLAIN, label, "%s x %s%s", figure_count(count).text, text_string(&text),
              tail);
    text_free(&text);
}

#include "report/summary/size_group_report.h"

#include <inttypes.h>

#include "report/formats/html.h"
#include "report/formats/json.h"

static void add_size(Text *text, int64_t size) {
    text_printf(text, "%s%s", size < 0 ? "-" : "",
                figure_count(size < 0 ? -(uint64_t)size : (uint64_t)size).text);
}

// "batch sizes 1 to 8, key lengths 101 to 4,096"
static void add_ranges(Text *text, const SizeGroup *group) {
    for (size_t i = 0; i < group->range_count; i++) {
        const SizeRange *range = &group->ranges[i];
        text_add(text, i > 0 ? ", " : "");
        for (const char *letter = range->name; *letter != '\0'; letter++) {
            text_append(text, (Slice){*letter == '_' ? " " : letter, 1});
        }
        text_add(text, "s ");
        add_size(text, range->least);
        text_add(text, " to ");
        add_size(text, range->most);
        if (range->operand != NULL) {
            text_printf(text, " in %s", range->operand);
        }
    }
}

// The workspace and the knobs change with the size, and are left out.
static void add_choices(Text *text, const char *opening, const SizeGroup *group) {
    Text choices = {0};
    for (size_t i = 0; i < group->choice_count; i++) {
        Choice choice = *group->choices[i];
        choice.workspace = 0;
        text_separate(&choices, "; also ");
        choice_format(&choices, &choice, false);
    }
    text_printf(text, "%s%s%s", choices.size > 0 ? opening : "", text_string(&choices),
                group->has_further_choices ? "; and others" : "");
    text_free(&choices);
}

void size_group_write_text(Page *page, const char *label, const SizeGroup *group) {
    const Problem *first = &group->first->operation->problem;
    Text text = {0};
    add_ranges(&text, group);
    add_choices(&text, "; ", group);
    page_line(page, TONE_PLAIN, label, "%s x %s in %s sizes: %s", figure_count(group->calls).text,
              first->kind, figure_count(group->sizes).text, text_string(&text));
    text_clear(&text);
    problem_format(&text, first);
    page_line(page, TONE_PLAIN, "", "  the first is %s (call %" PRIu64 ")", text_string(&text),
              group->first->first.number);
    text_free(&text);
}

void size_groups_write_html(Html *html, const Usage *usage) {
    SizeGroups groups = size_groups_of(usage);
    Text text = {0};
    if (groups.list.count > 0) {
        html_begin_table(html, "Operations that differ only in size",
                         ">call|>count|>sizes|ranges|choices|first operation", TABLE_PLAIN);
    }
    for (size_t i = 0; i < groups.list.count && i < MOST_HTML_ROWS; i++) {
        const SizeGroup *group = groups.list.items[i];
        fputs("<tr>", html->out);
        html_number_cell(html, group->first->first.number);
        html_number_cell(html, group->calls);
        html_number_cell(html, group->sizes);
        add_ranges(&text, group);
        html_cell(html, &text);
        add_choices(&text, "", group);
        html_cell(html, &text);
        problem_format(&text, &group->first->operation->problem);
        html_cell(html, &text);
        fputs("</tr>\n", html->out);
    }
    if (groups.list.count > 0) {
        html_end_table(html, groups.list.count);
    }
    text_free(&text);
    size_groups_free(&groups);
}

void json_add_size_group(cJSON *array, const void *groups, size_t index) {
    const SizeGroups *all = groups;
    paged_memory_note_use(all->arena.overflow);
    const SizeGroup *group = all->list.items[index];
    cJSON *object = json_add_object(array, NULL);
    json_add_text(object, "kind", group->first->operation->problem.kind);
    json_add_count(object, "count", group->calls);
    json_add_count(object, "sizes", group->sizes);
    json_add_place(object, &group->first->first);
    cJSON *ranges = json_add_array(object, "ranges");
    for (const SizeRange *range = group->ranges; range < group->ranges + group->range_count;
         range++) {
        cJSON *entry = json_add_object(ranges, NULL);
        json_add_text(entry, "size", range->name);
        json_add_text(entry, "tensor", range->operand);
        json_add_integer(entry, "least", range->least);
        json_add_integer(entry, "most", range->most);
    }
}

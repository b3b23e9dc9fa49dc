#include "report/summary/rank_report.h"

#include <inttypes.h>

#include "report/formats/html.h"
#include "report/formats/json.h"

// Of a long list, the first ranks are shown, and the first of those that stopped early.
enum { SHOWN_RANKS = 8 };

typedef enum { NAME, PROCESS, GPU, CALLS, COMPUTING, LAST_TIME, LAST_CALL, COLUMNS } Column;
static const char *const titles[COLUMNS] = {"rank",      "process",   "GPU",      "calls",
                                            "computing", "last time", "last call"};

typedef VECTOR(const Rank *) RankList;

static void add_name(Text *text, const Rank *rank, bool names_files) {
    if (rank->process->label != NULL) {
        text_add(text, rank->process->label);
    } else if (rank->number >= 0) {
        text_printf(text, "%" PRId64, rank->number);
    } else {
        text_add(text, names_files ? basename(rank->process->file) : "-");
    }
}

static void add_gpus(Text *text, const Rank *rank) {
    for (uint64_t gpus = rank->gpus; gpus != 0; gpus &= gpus - 1) {
        text_printf(text, "%s%d", gpus != rank->gpus ? "," : "", __builtin_ctzll(gpus));
    }
    if (rank->process->device != NULL) {
        text_separate(text, " ");
        text_append(text, slice_without_prefix(slice_of(rank->process->device->name), "NVIDIA "));
    }
}

// The date is left out unless the job ran past midnight.
static bool ends_on_one_day(const RankList *shown) {
    for (size_t i = 1; i < shown->count; i++) {
        if (strncmp(shown->items[i]->last_time, shown->items[0]->last_time,
                    strlen("2026-01-02T")) != 0) {
            return false;
        }
    }
    return true;
}

typedef struct {
    RankList rows;
    bool names_files, omits_date;
} Table;

static void add_cell(Text *text, const Table *table, const Rank *rank, Column column) {
    const char *time = table->omits_date ? strchr(rank->last_time, 'T') : NULL;
    switch (column) {
    case NAME:
        add_name(text, rank, table->names_files);
        break;
    case PROCESS:
        text_printf(text, "%" PRIu64, rank->process->id);
        break;
    case GPU:
        add_gpus(text, rank);
        break;
    case CALLS:
    case COMPUTING:
        text_add(text, figure_count(column == CALLS ? rank->calls : rank->computing_calls).text);
        break;
    case LAST_TIME:
        text_add(text, time != NULL ? time + 1 : rank->last_time);
        break;
    default:
        text_printf(text, "%s (call %" PRIu64 ")%s", rank->last_call.function->name,
                    rank->last_call.number, rank->stopped_early ? ", stopped early" : "");
    }
    text_add(text, text->size == 0 ? "-" : "");
}

static void write_plain_table(Page *page, const Table *table) {
    Text cell = {0};
    Text line = {0};
    size_t widths[COLUMNS] = {0};
    for (Column column = 0; column < LAST_CALL; column++) {
        widths[column] = strlen(titles[column]);
        for (size_t i = 0; i < table->rows.count; i++) {
            text_clear(&cell);
            add_cell(&cell, table, table->rows.items[i], column);
            widths[column] = cell.size > widths[column] ? cell.size : widths[column];
        }
    }
    for (size_t row = 0; row <= table->rows.count; row++) {
        text_clear(&line);
        for (Column column = 0; column < COLUMNS; column++) {
            text_clear(&cell);
            if (row == 0) {
                text_add(&cell, titles[column]);
            } else {
                add_cell(&cell, table, table->rows.items[row - 1], column);
            }
            text_separate(&line, "  ");
            text_printf(&line, column == CALLS || column == COMPUTING ? "%*s" : "%-*s",
                        (int)widths[column], text_string(&cell));
        }
        page_line(page, TONE_PLAIN, row == 0 ? "RANKS" : "", "%s", text_string(&line));
    }
    text_free(&cell);
    text_free(&line);
}

static void write_html_table(Html *html, const Table *table) {
    Text text = {0};
    for (Column column = 0; column < COLUMNS; column++) {
        text_separate(&text, "|");
        text_add(&text, titles[column]);
    }
    html_begin_table(html, "Ranks", text_string(&text), TABLE_PLAIN);
    text_clear(&text);
    for (size_t i = 0; i < table->rows.count && i < MOST_HTML_ROWS; i++) {
        fputs(table->rows.items[i]->stopped_early ? "<tr class=\"bad\">" : "<tr>", html->out);
        for (Column column = 0; column < COLUMNS; column++) {
            add_cell(&text, table, table->rows.items[i], column);
            html_cell(html, &text);
        }
        fputs("</tr>\n", html->out);
    }
    html_end_table(html, table->rows.count);
    text_free(&text);
}

void ranks_write_table(Page *page, const Ranks *ranks, bool all) {
    Table table = {.names_files = page->names_files};
    size_t counts[2] = {0}; // of the ranks that went on, and of those that stopped early
    for (size_t i = 0; i < ranks->list.count; i++) {
        const Rank *rank = &ranks->list.items[i];
        if (rank->process->version != 0 && rank->last_call.thread != NULL &&
            (counts[rank->stopped_early]++ < SHOWN_RANKS || all)) {
            VECTOR_PUSH(&table.rows, rank);
        }
    }
    table.omits_date = ends_on_one_day(&table.rows);
    if (table.rows.count > 1 && page->html) {
        write_html_table(page->html, &table);
    } else if (table.rows.count > 1) {
        write_plain_table(page, &table);
        page_more(page, counts[0] + counts[1] - table.rows.count);
    }
    VECTOR_FREE(&table.rows);
}

void json_add_rank(cJSON *array, const void *ranks, size_t index) {
    const Rank *rank = &((const Ranks *)ranks)->list.items[index];
    const LogProcess *process = rank->process;
    cJSON *object = json_add_object(array, NULL);
    json_add_count(object, "process", process->id);
    json_add_count_if(object, "rank", rank->number >= 0, (uint64_t)rank->number);
    json_add_text(object, "label", process->label);
    json_add_text(object, "file", process->file);
    json_add_count_if(object, "gpu", rank->gpus != 0,
                      rank->gpus != 0 ? (uint64_t)__builtin_ctzll(rank->gpus) : 0);
    json_add_text(object, "gpu_name", process->device != NULL ? process->device->name : NULL);
    json_add_count(object, "calls", rank->calls);
    json_add_count(object, "computing_calls", rank->computing_calls);
    json_add_place(json_add_object(object, "last_call"), &rank->last_call);
    json_add_place(json_add_object(object, "last_computing_call"), &rank->last_computing_call);
    json_add_text(object, "last_time", rank->last_time[0] != '\0' ? rank->last_time : NULL);
    cJSON_AddBoolToObject(object, "stopped_early", rank->stopped_early);
}

#include <inttypes.h>

#include "report/diff/conclusions.h"
#include "report/diff/diff_report.h"
#include "report/diff/diff_times.h"
#include "report/diff/diff_values.h"
#include "report/diff/ranking.h"

enum {
    SHOWN_CHANGES = 8,
    SHOWN_EXCLUSIVES = 2,
    SHOWN_FIELDS = 2,
    SHOWN_MEMBERS = 4,
    SHOWN_GROUPS = 8,
    SHOWN_NOTES = 8
};

typedef struct {
    Page *page;
    const Comparison *comparison;
    bool all;
    size_t groups; // that are shown
    Text text;
} Writer;

Figure diff_letter(size_t group) {
    enum { LETTERS = 26 };
    Figure letter = {{(char)('A' + group % LETTERS)}};
    if (group >= LETTERS) {
        snprintf(letter.text + 1, sizeof letter.text - 1, "%zu", group / LETTERS);
    }
    return letter;
}

void diff_add_aspects(Text *text, Aspects aspects) {
    size_t start = text->size;
    for (Aspects aspect = 1; aspect <= ASPECT_LAST; aspect <<= 1) {
        if (aspects & aspect) {
            text_printf(text, "%s%s", text->size > start ? ", " : "", aspect_name(aspect));
        }
    }
    for (size_t i = start; i < text->size; i++) {
        if (text->data[i] == '_') {
            text->data[i] = ' ';
        }
    }
}

static void add_failure(Text *text, const Failure *failure) {
    text_printf(text, "%s %s -> %s (call %" PRIu64 ", line %" PRIu64 ")",
                failure->certain ? "FAILED" : "PERHAPS FAILED", failure->place.function->name,
                failure->status, failure->place.number, failure->place.line);
}

static void add_choice(Text *text, const Choice *choice) {
    size_t start = text->size;
    choice_format(text, choice, true);
    if (!choice->has_engine && choice->math_type != NULL) {
        text_printf(text, "%s%s", text->size > start ? ", " : "", choice->math_type);
    }
}

void diff_add_use(Text *text, const SideProblem *entry) {
    enum { SHOWN_CHOICES = 4 };
    size_t start = text->size;
    size_t count = 0;
    for (const UsedChoice *used = entry->used; used != NULL; used = used->next) {
        if (count++ < SHOWN_CHOICES) {
            text_add(text, count > 1 ? "; also " : "");
            add_choice(text, used->choice);
        }
    }
    if (count > SHOWN_CHOICES) {
        text_printf(text, "; and %zu more", count - SHOWN_CHOICES);
    }
    if (entry->failure != NULL) {
        text_add(text, text->size > start ? "; " : "");
        add_failure(text, entry->failure);
    } else {
        text_printf(text, "%s (call %" PRIu64 ")", text->size > start ? "" : "ran",
                    entry->first.number);
    }
}

static void flush(Writer *writer, Tone tone, const char *label) {
    page_line(writer->page, tone, label, "%s", text_string(&writer->text));
    text_clear(&writer->text);
}

static Figure letter_of(const Comparison *comparison, const Side *side) {
    for (size_t g = 0; g < comparison->groups.count; g++) {
        const Group *group = &comparison->groups.items[g];
        for (size_t i = 0; i < group->members.count; i++) {
            if (comparison->sides->list.items[group->members.items[i]] == side) {
                return diff_letter(g);
            }
        }
    }
    return (Figure){"?"};
}

static void write_verdict(Writer *writer) {
    const Comparison *comparison = writer->comparison;
    if (!comparison_differs(comparison) && comparison->is_cut_short) {
        page_line(writer->page, TONE_DOUBT, "INCOMPLETE",
                  "No difference shows in what was compared, but the comparison was cut short.");
        return;
    }
    if (!comparison_differs(comparison)) {
        page_line(writer->page, TONE_GOOD, "EQUAL",
                  "No difference shows in the %zu operation%s that the logs run.",
                  comparison->shared_problems, plural(comparison->shared_problems));
        return;
    }
    page_line(writer->page, TONE_BAD, "DIFFERENT",
              "Operations: %zu in every log, %zu that run differently, %zu not in every log.",
              comparison->shared_problems, comparison->changed.count, comparison->only_in.count);
    if (comparison->odd_one_out != NULL) {
        page_line(writer->page, TONE_BAD, "ODD ONE", "%s; the other %zu are equal",
                  comparison->odd_one_out->name, comparison->sides->list.count - 1);
    }
}

static const char *letter_of_group(const Comparison *comparison, size_t group, Arena *arena) {
    (void)comparison;
    Figure letter = diff_letter(group);
    return arena_copy(arena, slice_of(letter.text));
}

static void write_conclusions(Writer *writer) {
    Conclusions conclusions = conclusions_of(writer->comparison, letter_of_group);
    for (size_t i = 0; i < conclusions.list.count; i++) {
        page_line(writer->page, TONE_DOUBT, i == 0 ? "IN SHORT" : "", "%s",
                  conclusions.list.items[i].message);
    }
    conclusions_free(&conclusions);
}

static void write_groups(Writer *writer) {
    const Comparison *comparison = writer->comparison;
    for (size_t g = 0; g < writer->groups; g++) {
        const Group *group = &comparison->groups.items[g];
        size_t shown = page_limit(group->members.count, SHOWN_MEMBERS, writer->all);
        for (size_t i = 0; i < shown; i++) {
            text_separate(&writer->text, ", ");
            text_add(&writer->text, comparison->sides->list.items[group->members.items[i]]->name);
        }
        if (shown < group->members.count) {
            text_printf(&writer->text, " and %zu more", group->members.count - shown);
        }
        flush(writer, TONE_PLAIN, diff_letter(g).text);
    }
    page_more(writer->page, comparison->groups.count - writer->groups);
}

static void write_environment(Writer *writer) {
    const Comparison *comparison = writer->comparison;
    const char *label = "MACHINE";
    for (MachineFact fact = 0; fact < FACT_COUNT; fact++) {
        if (!comparison->fact_differs[fact]) {
            continue;
        }
        text_printf(&writer->text, "%s:", fact_title(fact));
        for (size_t g = 0; g < writer->groups; g++) {
            const char *value =
                comparison->machines[comparison->groups.items[g].members.items[0]].facts[fact];
            text_printf(&writer->text, "%s %s in %s", g > 0 ? "," : "",
                        value != NULL ? value : "not logged", diff_letter(g).text);
        }
        flush(writer, TONE_DOUBT, label);
        label = "";
    }
}

static void write_other_failures(Writer *writer) {
    for (size_t g = 0; writer->comparison->other_failures_differ && g < writer->groups; g++) {
        const Failure *failure = writer->comparison->groups.items[g].side->other_failure;
        text_printf(&writer->text, "%s: ", diff_letter(g).text);
        if (failure != NULL) {
            add_failure(&writer->text, failure);
        } else {
            text_add(&writer->text, "shows no such failure");
        }
        flush(writer, TONE_BAD, g == 0 ? "OUTCOME" : "");
    }
}

static void write_divergence(Writer *writer, size_t group) {
    const Divergence *divergence = &writer->comparison->groups.items[group].divergence;
    if (!divergence->found ||
        (!divergence->reordered &&
         writer->comparison->changed.count + writer->comparison->only_in.count == 0)) {
        return;
    }
    for (size_t i = 0; i < 2; i++) {
        const Appearance *next = divergence->next[i];
        text_printf(&writer->text, "%s: ", diff_letter(i * group).text);
        if (next != NULL) {
            text_printf(&writer->text, "call %" PRIu64 ", line %" PRIu64 ": ", next->place.number,
                        next->place.line);
            if (i > 0 && divergence->next[0] != NULL &&
                divergence->next[0]->problem->key == next->problem->key) {
                text_add(&writer->text, "the same operation, which runs differently");
            } else {
                problem_format(&writer->text, next->problem);
            }
        } else {
            text_add(&writer->text, "nothing new from there on");
        }
        flush(writer, TONE_DOUBT, i == 0 ? "FIRST" : "");
    }
    if (divergence->reordered) {
        page_line(writer->page, TONE_PLAIN, "",
                  "A thread has the same operations in another order.");
    }
}

// "value of scale: 0.125 in A, 0.25 in B"
static void write_fields(Writer *writer, const FieldDifferences *differences, const Side *a,
                         const Side *b) {
    size_t shown = page_limit(differences->named_count, SHOWN_FIELDS, writer->all);
    for (const FieldDifference *field = differences->named; field < differences->named + shown;
         field++) {
        text_printf(&writer->text, "  %s: %s in %s, %s in %s", field->name,
                    field->values[0] != NULL ? field->values[0] : "not set",
                    letter_of(writer->comparison, a).text,
                    field->values[1] != NULL ? field->values[1] : "not set",
                    letter_of(writer->comparison, b).text);
        if (field + 1 == differences->named + shown && differences->count > shown) {
            text_printf(&writer->text, "; and %zu more field%s", differences->count - shown,
                        plural(differences->count - shown));
        }
        flush(writer, TONE_PLAIN, "");
    }
}

// Says where two sides differ that have the same choices and conditions in all.
static void write_arrangement(Writer *writer, const Change *change,
                              const UseDifference *difference) {
    const Variant *const *variants = difference->variants;
    const Figure letters[2] = {letter_of(writer->comparison, change->sides[0]),
                               letter_of(writer->comparison, change->sides[1])};
    if (difference->repetition > 0) {
        text_printf(&writer->text,
                    "  The order differs from repetition %s of this operation on. There %s runs it "
                    "as in its call %" PRIu64 ", and %s as in its call %" PRIu64 ".",
                    figure_count(difference->repetition).text, letters[0].text,
                    variants[0]->first.number, letters[1].text, variants[1]->first.number);
    } else {
        size_t own = difference->unmatched;
        text_printf(&writer->text,
                    "  %s never combines choice and conditions as call %" PRIu64
                    " of %s does. The nearest is its call %" PRIu64 ".",
                    letters[!own].text, variants[own]->first.number, letters[own].text,
                    variants[!own]->first.number);
    }
    flush(writer, TONE_PLAIN, "");
    const Choice *choices[2] = {&variants[0]->use->operation->choice,
                                &variants[1]->use->operation->choice};
    if (aspects_of_choices(choices[0], choices[1]) != 0) {
        for (size_t i = 0; i < 2; i++) {
            text_add(&writer->text, i == 0 ? "  choice: " : "; ");
            add_choice(&writer->text, choices[i]);
            text_printf(&writer->text, " in %s", letters[i].text);
        }
        flush(writer, TONE_PLAIN, "");
    }
}

static void write_change(Writer *writer, const Change *change) {
    problem_format(&writer->text, change->problem);
    text_add(&writer->text, " [");
    diff_add_aspects(&writer->text, change->aspects);
    text_add(&writer->text, "]");
    flush(writer, change->aspects & ASPECT_OUTCOME ? TONE_BAD : TONE_DOUBT,
          change->aspects & ASPECT_OUTCOME ? "OUTCOME" : "CHOICE");
    for (size_t g = 0; g < writer->groups; g++) {
        const SideProblem *entry =
            side_problem(writer->comparison->groups.items[g].side, change->problem);
        if (entry != NULL) {
            text_printf(&writer->text, "%s: ", diff_letter(g).text);
            diff_add_use(&writer->text, entry);
            flush(writer, TONE_PLAIN, "");
        }
    }
    if (change->sides[0] != NULL) {
        UseDifference difference = change_difference(change);
        if (difference.variants[0] != NULL) {
            write_arrangement(writer, change, &difference);
        }
        write_fields(writer, &difference.fields, change->sides[0], change->sides[1]);
    }
}

static void write_changes(Writer *writer) {
    const Comparison *comparison = writer->comparison;
    size_t shown = page_limit(comparison->changed.count, SHOWN_CHANGES, writer->all);
    size_t *order = changes_ranked(comparison);
    for (size_t i = 0; i < shown; i++) {
        write_change(writer, &comparison->changed.items[order[i]]);
    }
    free(order);
    page_more(writer->page, comparison->changed.count - shown);
}

static void write_exclusive(Writer *writer, const Exclusive *exclusive) {
    problem_format(&writer->text, exclusive->entry->problem);
    text_add(&writer->text, "; ");
    diff_add_use(&writer->text, exclusive->entry);
    flush(writer, TONE_PLAIN, "");
    if (exclusive->nearest != NULL) {
        text_add(&writer->text, "  nearest: ");
        problem_format(&writer->text, exclusive->nearest->problem);
        text_printf(&writer->text, " (call %" PRIu64 ")", exclusive->nearest->first.number);
        flush(writer, TONE_PLAIN, "");
        FieldDifferences differences =
            differences_of_problems(exclusive->entry, exclusive->nearest);
        write_fields(writer, &differences, exclusive->side, exclusive->lacking);
    }
}

typedef VECTOR(const Exclusive *) Fold;

static void write_fold(Writer *writer, const Fold *fold) {
    const Exclusive *first = fold->items[0];
    text_printf(&writer->text, "%zu operation%s of %s that %s lacks", fold->count,
                plural(fold->count), letter_of(writer->comparison, first->side).text,
                letter_of(writer->comparison, first->lacking).text);
    if (first->nearest != NULL) {
        text_add(&writer->text, "; the nearest there differs in ");
        diff_add_aspects(&writer->text, first->aspects);
    }
    flush(writer, TONE_DOUBT, "ONLY IN");
    size_t hidden = 0;
    for (size_t i = 0; i < fold->count; i++) {
        paged_memory_note_use(first->side->arena.overflow);
        if (writer->all || i < SHOWN_EXCLUSIVES || fold->items[i]->entry->failure != NULL) {
            write_exclusive(writer, fold->items[i]);
        } else {
            hidden++;
        }
    }
    page_more(writer->page, hidden);
}

// One setting changes many problems in the same way, so those are folded together.
static void write_exclusives(Writer *writer) {
    VECTOR(Fold *) folds = {0};
    Map by_kind = {0};
    size_t *order = exclusives_ranked(writer->comparison);
    for (size_t i = 0; i < writer->comparison->only_in.count; i++) {
        const Exclusive *exclusive = &writer->comparison->only_in.items[order[i]];
        uint64_t key =
            hash_number(hash_number((uintptr_t)exclusive->side, (uintptr_t)exclusive->lacking),
                        exclusive->aspects);
        Fold *fold = map_get(&by_kind, key);
        if (fold == NULL) {
            fold = memory_zeroed(1, sizeof(Fold));
            map_put(&by_kind, key, fold);
            VECTOR_PUSH(&folds, fold);
        }
        VECTOR_PUSH(fold, exclusive);
    }
    for (size_t i = 0; i < folds.count; i++) {
        write_fold(writer, folds.items[i]);
        VECTOR_FREE(folds.items[i]);
        free(folds.items[i]);
    }
    VECTOR_FREE(&folds);
    map_free(&by_kind);
    free(order);
}

void diff_write_page(Page *page, const Comparison *comparison, bool all) {
    Writer writer = {page, comparison, all,
                     .groups = page_limit(comparison->groups.count, SHOWN_GROUPS, all)};
    write_verdict(&writer);
    write_conclusions(&writer);
    write_groups(&writer);
    write_environment(&writer);
    diff_write_times(page, comparison, all);
    write_other_failures(&writer);
    for (size_t g = 1; g < writer.groups; g++) {
        diff_write_values(page, &comparison->groups.items[g], diff_letter(g).text);
        write_divergence(&writer, g);
    }
    write_changes(&writer);
    write_exclusives(&writer);
    size_t shown = page_limit(comparison->notes.count, SHOWN_NOTES, all);
    for (size_t i = 0; i < shown; i++) {
        page_line(page, TONE_PLAIN, i == 0 ? "NOTE" : "", "%s", comparison->notes.items[i]);
    }
    page_more(page, comparison->notes.count - shown);
    text_free(&writer.text);
}

void diff_write_text(FILE *out, const Comparison *comparison, bool all) {
    Page page = page_open(out, comparison->sides->jobs.items[0]);
    diff_write_page(&page, comparison, all);
    page_close(&page);
}

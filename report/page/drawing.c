#include "report/page/drawing.h"

#include <math.h>

// The sizes suit the fixed-width font that html.css gives to a drawing.
static const double character_width = 6.7;
enum { LINE_HEIGHT = 14, PADDING = 6, LONGEST_LINE = 44, HEAD_SIZE = 6 };

size_t drawing_add_box(Drawing *drawing, const char *kind, const char *text) {
    LayoutBox box = {.width = 2 * PADDING, .height = PADDING};
    Slice rest = slice_of(text);
    for (Slice line; slice_take_line(&rest, &line);) {
        box.height += LINE_HEIGHT;
        box.width =
            fmax(box.width, 2 * PADDING + character_width * fmin((double)line.size, LONGEST_LINE));
    }
    VECTOR_PUSH(&drawing->layout.boxes, box);
    VECTOR_PUSH(&drawing->boxes, ((DrawnBox){kind, text}));
    return drawing->boxes.count - 1;
}

void drawing_add_arrow(Drawing *drawing, size_t from, size_t to, const char *label) {
    VECTOR_PUSH(&drawing->layout.arrows, ((LayoutArrow){.from = from, .to = to}));
    VECTOR_PUSH(&drawing->arrow_labels, label);
}

// A box is made wide enough for the labels of the arrows that end at it.
static void make_room_for_labels(Drawing *drawing) {
    size_t *counts = memory_zeroed(drawing->boxes.count, sizeof *counts);
    size_t *longest = memory_zeroed(drawing->boxes.count, sizeof *longest);
    for (size_t a = 0; a < drawing->layout.arrows.count; a++) {
        size_t to = drawing->layout.arrows.items[a].to;
        size_t size = strlen(drawing->arrow_labels.items[a]);
        longest[to] = size > longest[to] ? size : longest[to];
        LayoutBox *box = &drawing->layout.boxes.items[to];
        if (++counts[to] > 1) {
            box->width =
                fmax(box->width, (double)counts[to] * character_width * (double)(longest[to] + 2));
        }
    }
    free(counts);
    free(longest);
}

static double last_bend(const GraphLayout *layout, const LayoutArrow *arrow) {
    size_t box = arrow->gap_count > 0 ? arrow->first_gap + arrow->gap_count - 1 : arrow->from;
    return layout->boxes.items[box].x;
}

// The arrows that end at one box share its top edge, in the order in which they come.
static double head_x(const GraphLayout *layout, const LayoutArrow *arrow, size_t *sharing) {
    size_t before = 0;
    *sharing = 0;
    for (size_t a = 0; a < layout->arrows.count; a++) {
        const LayoutArrow *other = &layout->arrows.items[a];
        if (other->to == arrow->to) {
            double offset = last_bend(layout, other) - last_bend(layout, arrow);
            before += offset < 0 || (offset == 0 && other < arrow);
            ++*sharing;
        }
    }
    const LayoutBox *box = &layout->boxes.items[arrow->to];
    return box->x + box->width * (((double)before + 0.5) / (double)*sharing - 0.5);
}

static void curve_to(FILE *out, double from_x, double from_y, double x, double y) {
    double middle = (from_y + y) / 2;
    fprintf(out, "C%.0f %.0f %.0f %.0f %.0f %.0f", from_x, middle, x, middle, x, y);
}

static void write_arrow(Html *html, const GraphLayout *layout, const LayoutArrow *arrow,
                        const char *label) {
    FILE *out = html->out;
    const LayoutBox *source = &layout->boxes.items[arrow->from];
    const LayoutBox *target = &layout->boxes.items[arrow->to];
    double x = source->x;
    double y = source->y + source->height / 2;
    fprintf(out, "<g class=\"arrow\"><path d=\"M%.0f %.0f", x, y);
    for (size_t i = 0; i < arrow->gap_count; i++) {
        const LayoutBox *gap = &layout->boxes.items[arrow->first_gap + i];
        curve_to(out, x, y, gap->x, gap->y - gap->height / 2);
        x = gap->x;
        y = gap->y + gap->height / 2;
        fprintf(out, "V%.0f", y);
    }
    size_t sharing = 0;
    double end_x = head_x(layout, arrow, &sharing);
    double end_y = target->y - target->height / 2 - HEAD_SIZE;
    curve_to(out, x, y, end_x, end_y);
    fprintf(out, "\"/><path class=\"head\" d=\"M%.0f %.0fh-3l3 %dl3 -%dz\"/>", end_x, end_y,
            HEAD_SIZE, HEAD_SIZE);
    if (sharing > 1) {
        fprintf(out, "<text x=\"%.0f\" y=\"%.0f\">", end_x + 5, end_y + 3);
        html_text(html, slice_of(label));
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void write_box(Html *html, const LayoutBox *place, const DrawnBox *box) {
    FILE *out = html->out;
    double top = place->y - place->height / 2;
    fprintf(out, "<g class=\"box %s\"><title>", box->kind);
    html_lines(html, slice_of(box->text));
    fprintf(out, "</title><rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\"/>",
            place->x - place->width / 2, top, place->width, place->height);
    Slice rest = slice_of(box->text);
    for (Slice line; slice_take_line(&rest, &line);) {
        bool is_cut = line.size > LONGEST_LINE;
        top += LINE_HEIGHT;
        fprintf(out, "<text x=\"%.0f\" y=\"%.0f\">", place->x, top);
        html_text(html, (Slice){line.data, is_cut ? LONGEST_LINE - strlen("...") : line.size});
        fputs(is_cut ? "...</text>" : "</text>", out);
    }
    fputs("</g>\n", out);
}

void drawing_write(Html *html, Drawing *drawing, const char *description) {
    GraphLayout *layout = &drawing->layout;
    make_room_for_labels(drawing);
    graph_layout_arrange(layout);
    // A narrow window shrinks the drawing as far as it stays legible, and then scrolls.
    fprintf(html->out,
            "<section><svg class=\"drawing\" role=\"img\" viewBox=\"0 0 %.0f %.0f\" "
            "style=\"max-width:%.0fpx;min-width:%.0fpx\" aria-label=\"",
            layout->width, layout->height, layout->width, 0.75 * layout->width);
    html_text(html, slice_of(description));
    fputs("\">\n", html->out);
    for (size_t a = 0; a < layout->arrows.count; a++) {
        write_arrow(html, layout, &layout->arrows.items[a], drawing->arrow_labels.items[a]);
    }
    for (size_t b = 0; b < drawing->boxes.count; b++) {
        write_box(html, &layout->boxes.items[b], &drawing->boxes.items[b]);
    }
    fputs("</svg></section>\n", html->out);
}

void drawing_free(Drawing *drawing) {
    graph_layout_free(&drawing->layout);
    VECTOR_FREE(&drawing->boxes);
    VECTOR_FREE(&drawing->arrow_labels);
}

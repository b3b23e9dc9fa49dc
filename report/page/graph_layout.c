#include "report/page/graph_layout.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { BOX_SPACING = 14, ROW_SPACING = 30, MARGIN = 4, SWEEPS = 12 };
// Past this many gaps, long arrows go straight through the rows.
enum { MOST_GAPS = 20000 };

typedef struct {
    size_t upper, lower; // boxes in adjacent rows
} Link;

typedef struct {
    size_t box;
    double wish; // the x at which its neighbours would have it
} Seat;

typedef struct {
    VECTOR(Seat) seats; // from left to right
    VECTOR(Link) links; // to the row below
} Row;

// Each box goes one row below the lowest of its sources. Gives the number of rows.
static size_t assign_rows(GraphLayout *layout) {
    size_t count = layout->boxes.count;
    size_t *waiting = memory_zeroed(count, sizeof *waiting); // SIZE_MAX once a box has its row
    for (size_t a = 0; a < layout->arrows.count; a++) {
        waiting[layout->arrows.items[a].to]++;
    }
    size_t rows = 0;
    for (size_t done = 0; done < count; done++) {
        // Only in a cycle is there no box that waits for nothing.
        size_t next = 0;
        for (size_t b = 1; b < count && waiting[next] > 0; b++) {
            next = waiting[b] < waiting[next] ? b : next;
        }
        waiting[next] = SIZE_MAX;
        size_t below = layout->boxes.items[next].row + 1;
        rows = below > rows ? below : rows;
        for (size_t a = 0; a < layout->arrows.count; a++) {
            const LayoutArrow *arrow = &layout->arrows.items[a];
            if (arrow->from == next && waiting[arrow->to] != SIZE_MAX) {
                LayoutBox *target = &layout->boxes.items[arrow->to];
                target->row = below > target->row ? below : target->row;
                waiting[arrow->to]--;
            }
        }
    }
    free(waiting);
    return rows;
}

// A box with more arrows out than in moves down to its first reader, which shortens its arrows.
static void lower_sources(GraphLayout *layout, size_t rows) {
    LayoutBox *boxes = layout->boxes.items;
    for (size_t row = rows; row-- > 0;) {
        for (size_t b = 0; b < layout->boxes.count; b++) {
            size_t first_reader = SIZE_MAX;
            ptrdiff_t surplus = 0;
            for (size_t a = 0; boxes[b].row == row && a < layout->arrows.count; a++) {
                const LayoutArrow *arrow = &layout->arrows.items[a];
                if (arrow->from == b && boxes[arrow->to].row < first_reader) {
                    first_reader = boxes[arrow->to].row;
                }
                surplus += (arrow->from == b) - (arrow->to == b);
            }
            if (surplus > 0 && first_reader > row) {
                boxes[b].row = first_reader - 1;
            }
        }
    }
}

static void link_rows(GraphLayout *layout, Row *rows) {
    size_t most_boxes = layout->boxes.count + MOST_GAPS;
    for (size_t a = 0; a < layout->arrows.count; a++) {
        LayoutArrow *arrow = &layout->arrows.items[a];
        size_t top = layout->boxes.items[arrow->from].row;
        size_t bottom = layout->boxes.items[arrow->to].row;
        if (bottom <= top || layout->boxes.count + (bottom - top - 1) > most_boxes) {
            continue;
        }
        arrow->first_gap = layout->boxes.count;
        arrow->gap_count = bottom - top - 1;
        size_t upper = arrow->from;
        for (size_t row = top + 1; row < bottom; row++) {
            VECTOR_PUSH(&rows[row - 1].links, ((Link){upper, layout->boxes.count}));
            upper = layout->boxes.count;
            VECTOR_PUSH(&layout->boxes, ((LayoutBox){.row = row}));
        }
        VECTOR_PUSH(&rows[bottom - 1].links, ((Link){upper, arrow->to}));
    }
    for (size_t b = 0; b < layout->boxes.count; b++) {
        VECTOR_PUSH(&rows[layout->boxes.items[b].row].seats, ((Seat){.box = b}));
    }
}

static int by_wish(const void *one, const void *other) {
    const Seat *a = one;
    const Seat *b = other;
    return a->wish != b->wish ? (a->wish > b->wish) - (a->wish < b->wish)
                              : (a->box > b->box) - (a->box < b->box);
}

// Puts the boxes as near to their wishes as they can be without overlapping. Boxes that would
// overlap form a block, which stands at the mean of what they wish for.
static void seat_row(LayoutBox *boxes, const Row *row) {
    struct Block {
        size_t first, count;
        double shifts; // the sum of the distances from the packed row to the wishes
    } *blocks = memory_zeroed(row->seats.count, sizeof *blocks);
    size_t count = 0;
    double right = 0;
    for (size_t i = 0; i < row->seats.count; i++) {
        LayoutBox *box = &boxes[row->seats.items[i].box];
        box->x = right + box->width / 2;
        right += box->width + BOX_SPACING;
        struct Block block = {i, 1, row->seats.items[i].wish - box->x};
        while (count > 0 && blocks[count - 1].shifts / (double)blocks[count - 1].count >
                                block.shifts / (double)block.count) {
            const struct Block *left = &blocks[--count];
            block =
                (struct Block){left->first, left->count + block.count, left->shifts + block.shifts};
        }
        blocks[count++] = block;
    }
    for (const struct Block *block = blocks; block < blocks + count; block++) {
        for (size_t i = block->first; i < block->first + block->count; i++) {
            boxes[row->seats.items[i].box].x += block->shifts / (double)block->count;
        }
    }
    free(blocks);
}

typedef struct {
    double sum, weight;
} Pull;

// Links between gaps pull harder, which keeps long arrows straight.
static void add_pulls(const LayoutBox *boxes, const Row *upper, bool on_lower, Pull *pulls) {
    for (size_t i = 0; i < upper->links.count; i++) {
        Link link = upper->links.items[i];
        double weight = boxes[link.upper].width + boxes[link.lower].width == 0 ? 4 : 1;
        Pull *pull = &pulls[on_lower ? link.lower : link.upper];
        pull->sum += weight * boxes[on_lower ? link.upper : link.lower].x;
        pull->weight += weight;
    }
}

// This also clears the row's pulls.
static void take_wishes(const LayoutBox *boxes, Row *row, Pull *pulls) {
    for (size_t i = 0; i < row->seats.count; i++) {
        Seat *seat = &row->seats.items[i];
        Pull pull = pulls[seat->box];
        seat->wish = pull.weight > 0 ? pull.sum / pull.weight : boxes[seat->box].x;
        pulls[seat->box] = (Pull){0};
    }
}

// The first sweeps sort each row by the row before it, downwards and upwards in turn. The others
// keep that order, and balance each box between both of its neighbouring rows.
static void spread_rows(GraphLayout *layout, Row *rows, size_t row_count) {
    LayoutBox *boxes = layout->boxes.items;
    Pull *pulls = memory_zeroed(layout->boxes.count, sizeof *pulls);
    for (int sweep = 0; sweep < 3 * SWEEPS; sweep++) {
        bool sorts = sweep < SWEEPS;
        bool downwards = sweep % 2 == 0;
        for (size_t step = 0; step < row_count; step++) {
            size_t r = downwards ? step : row_count - 1 - step;
            if (r > 0 && (downwards || !sorts)) {
                add_pulls(boxes, &rows[r - 1], true, pulls);
            }
            if (!downwards || !sorts) {
                add_pulls(boxes, &rows[r], false, pulls);
            }
            take_wishes(boxes, &rows[r], pulls);
            if (sorts && rows[r].seats.count > 1) {
                qsort(rows[r].seats.items, rows[r].seats.count, sizeof(Seat), by_wish);
            }
            seat_row(boxes, &rows[r]);
        }
    }
    free(pulls);
}

// Gives the rows their heights, and moves the drawing to the origin. A gap is as high as its row.
static void measure(GraphLayout *layout, const Row *rows, size_t row_count) {
    LayoutBox *boxes = layout->boxes.items;
    double top = MARGIN;
    for (const Row *row = rows; row < rows + row_count; row++) {
        double height = 0;
        for (size_t i = 0; i < row->seats.count; i++) {
            height = fmax(height, boxes[row->seats.items[i].box].height);
        }
        for (size_t i = 0; i < row->seats.count; i++) {
            LayoutBox *box = &boxes[row->seats.items[i].box];
            box->y = top + height / 2;
            box->height = box->width == 0 ? height : box->height;
        }
        layout->height = top + height + MARGIN;
        top += height + ROW_SPACING;
    }
    double left = INFINITY;
    for (size_t b = 0; b < layout->boxes.count; b++) {
        left = fmin(left, boxes[b].x - boxes[b].width / 2);
    }
    for (size_t b = 0; b < layout->boxes.count; b++) {
        boxes[b].x += MARGIN - left;
        layout->width = fmax(layout->width, boxes[b].x + boxes[b].width / 2 + MARGIN);
    }
}

void graph_layout_arrange(GraphLayout *layout) {
    size_t row_count = assign_rows(layout);
    lower_sources(layout, row_count);
    Row *rows = memory_zeroed(row_count, sizeof *rows);
    link_rows(layout, rows);
    spread_rows(layout, rows, row_count);
    measure(layout, rows, row_count);
    for (size_t r = 0; r < row_count; r++) {
        VECTOR_FREE(&rows[r].seats);
        VECTOR_FREE(&rows[r].links);
    }
    free(rows);
}

void graph_layout_free(GraphLayout *layout) {
    VECTOR_FREE(&layout->boxes);
    VECTOR_FREE(&layout->arrows);
}

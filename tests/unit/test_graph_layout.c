#include "report/page/graph_layout.h"
#include "tests/unit/unit.h"

#include <math.h>

static GraphLayout boxes_of_many_widths(size_t count) {
    GraphLayout layout = {0};
    for (size_t i = 0; i < count; i++) {
        VECTOR_PUSH(&layout.boxes, ((LayoutBox){.width = (double)(20 + i * 37 % 200),
                                                .height = (double)(20 + i % 3 * 14)}));
    }
    return layout;
}

static void join(GraphLayout *layout, size_t from, size_t to) {
    VECTOR_PUSH(&layout->arrows, ((LayoutArrow){.from = from, .to = to}));
}

// The gaps count as boxes, so this also shows that no long arrow goes through a box.
static void assert_boxes_are_apart_and_inside(const GraphLayout *layout) {
    const LayoutBox *end = layout->boxes.items + layout->boxes.count;
    for (const LayoutBox *a = layout->boxes.items; a < end; a++) {
        assert_true(a->x >= a->width / 2 && a->x + a->width / 2 <= layout->width);
        assert_true(a->y >= a->height / 2 && a->y + a->height / 2 <= layout->height);
        for (const LayoutBox *b = a + 1; b < end; b++) {
            assert_true(fabs(a->x - b->x) > (a->width + b->width) / 2 ||
                        fabs(a->y - b->y) > (a->height + b->height) / 2);
        }
    }
}

TEST(arrows_point_down_and_boxes_do_not_overlap) {
    for (size_t count = 1; count < 60; count++) {
        GraphLayout layout = boxes_of_many_widths(count);
        // The later boxes are the sources, so the order of the boxes is of no help.
        for (size_t to = 0; to + 1 < count; to++) {
            join(&layout, to + 1 + to * 7 % (count - to - 1), to);
            join(&layout, to + 1 + to * 13 % (count - to - 1), to);
        }
        graph_layout_arrange(&layout);
        assert_boxes_are_apart_and_inside(&layout);
        for (size_t a = 0; a < layout.arrows.count; a++) {
            const LayoutArrow *arrow = &layout.arrows.items[a];
            assert_int_equal(layout.boxes.items[arrow->from].row + arrow->gap_count + 1,
                             layout.boxes.items[arrow->to].row);
        }
        graph_layout_free(&layout);
    }
}

TEST(arrows_that_need_not_cross_do_not) {
    GraphLayout layout = boxes_of_many_widths(4);
    join(&layout, 0, 3);
    join(&layout, 1, 2);
    graph_layout_arrange(&layout);
    const LayoutBox *boxes = layout.boxes.items;
    assert_true((boxes[0].x < boxes[1].x) == (boxes[3].x < boxes[2].x));
    graph_layout_free(&layout);
}

TEST(an_input_stands_just_above_its_reader) {
    GraphLayout layout = boxes_of_many_widths(5);
    join(&layout, 0, 1);
    join(&layout, 1, 2);
    join(&layout, 2, 3);
    join(&layout, 4, 3);
    graph_layout_arrange(&layout);
    assert_int_equal(layout.boxes.items[4].row, 2);
    graph_layout_free(&layout);
}

TEST(cycles_get_a_layout_too) {
    GraphLayout layout = boxes_of_many_widths(4);
    join(&layout, 0, 1);
    join(&layout, 1, 2);
    join(&layout, 2, 0);
    join(&layout, 3, 3);
    graph_layout_arrange(&layout);
    assert_boxes_are_apart_and_inside(&layout);
    graph_layout_free(&layout);
}

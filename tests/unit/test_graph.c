// Reading graphs from cuDNN's JSON, and what the planner makes of the newer attributes.
#include <math.h>

#include "model/graph/graph_json.h"
#include "model/graph/logged_json.h"
#include "replay/plan/backend_plan.h"
#include "replay/plan/graph_contents.h"
#include "tests/unit/unit.h"

static Arena arena;

// Single quotes in the text stand for double ones.
static Slice json(const char *text) {
    char *copy = (char *)arena_copy(&arena, slice_of(text));
    for (char *at = strchr(copy, '\''); at != NULL; at = strchr(at, '\'')) {
        *at = '"';
    }
    return slice_of(copy);
}

#define TENSOR(uid, type, more)                                                                    \
    "{'name':'" #uid "','dataType':'CUDNN_DATA_" #type "','dim':[2,8,4],'stride':[32,4,1]" more "}"
#define RESHAPE(more)                                                                              \
    "{'operation':'CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR','X':'1','Y':'2'" more "}"
#define DOCUMENT(first, node, graph, engine)                                                       \
    "{'operationGraph':{'tensors':[" first                                                         \
    "," TENSOR(2, HALF, "") "],'nodes':[" node "]" graph "},'engine':{'engineId':3" engine "}}"

static Graph graph_of(const char *text) {
    Graph graph = {0};
    Error error = {""};
    graph_read_json(json(text), &arena, &graph, &error);
    assert_string_equal(error.message, "");
    return graph;
}

// The first attribute with this id in the graph's plan, or NULL.
static const BackendAttribute *planned(const Graph *graph, int id) {
    BackendPlan plan = {0};
    assert_true(backend_plan_build(graph, false, &arena, &plan, &(Error){""}));
    for (size_t d = 0; d < plan.count; d++) {
        for (size_t i = 0; i < plan.descriptors[d].attribute_count; i++) {
            if (plan.descriptors[d].attributes[i].id == id) {
                return &plan.descriptors[d].attributes[i];
            }
        }
    }
    return NULL;
}

TEST(bare_words_and_long_integers_are_read) {
    const LoggedJson *item =
        logged_json_parse(json("{'a':-Infinity,'b':NaN,'c':9007199254740993}"), &arena)->first;
    double real = 0;
    int64_t integer = 0;
    assert_true(logged_json_real(item, &real) && isinf(real) && real < 0);
    assert_true(logged_json_real(item->next, &real) && isnan(real));
    assert_false(logged_json_integer(item->next, &integer));
    assert_true(logged_json_integer(item->next->next, &integer));
    assert_int_equal(integer, 9007199254740993);
}

TEST(broken_json_is_refused) {
    const char *const texts[] = {"",          "[1]",       "{'a'}",         "{'a':1",
                                 "{'a' 1}",   "{a:1}",     "{'a':1 'b':2}", "{'a':[1:2]}",
                                 "{'a':1}{}", "{'a':[1}]", "{'a':'b}",      "{'a':}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_null(logged_json_parse(json(texts[i]), &arena));
    }
    Text deep = {0};
    text_add(&deep, "{\"a\":");
    for (int i = 0; i < 2000000; i++) {
        text_add(&deep, i < 1000000 ? "[" : "]");
    }
    text_add(&deep, "}");
    assert_null(logged_json_parse(text_slice(&deep), &arena));
    text_free(&deep);
}

static bool list_unknown(void *text, const char *owner, const GraphTensor *tensor,
                         const UnknownAttribute *attribute) {
    if (tensor != NULL) {
        text_printf(text, "tensor %d", (int)tensor->uid);
    }
    text_printf(text, "%s %s=%s; ", tensor != NULL ? "" : owner, attribute->name, attribute->value);
    return true;
}

TEST(unknown_attributes_keep_owner_name_and_value) {
    Graph graph = graph_of(DOCUMENT(TENSOR(1, HALF, ",'a':[1,2],'b':'x'"), RESHAPE(",'c':0.5"),
                                    ",'d':true", ",'e':7"));
    Text listed = {0};
    graph_visit_unknown(&graph, list_unknown, &listed);
    assert_string_equal(text_string(&listed), "the graph d=true; the engine e=7; "
                                              "CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR c=0.5; "
                                              "tensor 1 a=[1,2]; tensor 1 b=x; ");
    text_free(&listed);
}

TEST(a_default_is_not_set_and_another_value_is) {
    Graph usual = graph_of(
        DOCUMENT(TENSOR(1, HALF, ""), RESHAPE(",'mode':'CUDNN_RESHAPE_VIEW_ONLY'"), "", ""));
    Graph other = graph_of(DOCUMENT(TENSOR(1, HALF, ""), RESHAPE(",'mode':'CUDNN_RESHAPE_LOGICAL'"),
                                    "", ",'sharedMemoryLimit':4096"));
    assert_null(planned(&usual, API_ATTR_OPERATION_RESHAPE_MODE));
    assert_null(planned(&usual, API_ATTR_ENGINE_SHARED_MEMORY_LIMIT));
    assert_int_equal(*(const int32_t *)planned(&other, API_ATTR_OPERATION_RESHAPE_MODE)->data,
                     API_RESHAPE_LOGICAL);
    assert_int_equal(*(const int32_t *)planned(&other, API_ATTR_ENGINE_SHARED_MEMORY_LIMIT)->data,
                     4096);
}

TEST(ragged_offsets_count_in_the_multipliers_units) {
    Graph graph = graph_of(DOCUMENT(
        TENSOR(1, HALF, ",'isRagged':[" TENSOR(3, INT32, "") "],'raggedOffsetMultiplier':4"),
        RESHAPE(""), "", ""));
    Buffer offsets = {0};
    Buffer data = {0};
    assert_true(graph_contents_choose(&graph, graph_tensor(&graph, 3), &offsets));
    assert_true(graph_contents_choose(&graph, graph_tensor(&graph, 1), &data));
    assert_int_equal(offsets.fill.step, 8);
    assert_int_equal(data.bytes, 2 * 8 * 4 * sizeof(uint16_t));
}

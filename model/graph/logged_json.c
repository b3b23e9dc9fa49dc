#include "model/graph/logged_json.h"

#include <math.h>

#include "base/memory.h"
#include "model/values/constants.h"

#define JSMN_STATIC
#define JSMN_PARENT_LINKS
#include <jsmn.h>

// A token's ancestors are its containers and their keys.
enum { MOST_ANCESTORS = 64, TOKENS_AT_ONCE = 1024, LONGEST_TEXT = 16 << 20 };

static bool is_too_deep(const jsmntok_t *tokens, int index) {
    int ancestors = 0;
    for (; index >= 0 && ancestors <= MOST_ANCESTORS; index = tokens[index].parent) {
        ancestors++;
    }
    return ancestors > MOST_ANCESTORS;
}

// Returns the number of tokens, or a negative number. The caller frees them in either case.
static int split(Slice text, jsmntok_t **tokens) {
    jsmn_parser parser;
    jsmn_init(&parser);
    int count = JSMN_ERROR_NOMEM;
    // jsmn takes quadratic time over deep nesting, so the depth is checked whenever it pauses.
    for (unsigned room = TOKENS_AT_ONCE;
         count == JSMN_ERROR_NOMEM && !is_too_deep(*tokens, parser.toksuper);
         room += TOKENS_AT_ONCE) {
        *tokens = memory_resize(*tokens, room, sizeof **tokens);
        count = jsmn_parse(&parser, text.data, text.size, *tokens, room);
    }
    return count;
}

typedef struct {
    const char *text;
    const jsmntok_t *next, *end;
    LoggedJson *unused;
} Tokens;

static Slice text_of(const Tokens *tokens, const jsmntok_t *token) {
    return slice_between(tokens->text + token->start, tokens->text + token->end);
}

// jsmn does not check that keys and values alternate, so this does.
static LoggedJson *take_value(Tokens *tokens, int depth) {
    if (tokens->next == tokens->end || depth > MOST_ANCESTORS / 2) {
        return NULL;
    }
    const jsmntok_t *token = tokens->next++;
    LoggedJson *value = tokens->unused++;
    value->text = text_of(tokens, token);
    value->count = (uint32_t)token->size;
    if (token->type == JSMN_STRING || token->type == JSMN_PRIMITIVE) {
        value->kind = token->type == JSMN_STRING ? LOGGED_STRING : LOGGED_WORD;
        return token->size == 0 ? value : NULL;
    }
    value->kind = token->type == JSMN_OBJECT ? LOGGED_OBJECT : LOGGED_ARRAY;
    const LoggedJson **link = &value->first;
    for (int i = 0; i < token->size; i++) {
        Slice name = {0};
        if (token->type == JSMN_OBJECT) {
            const jsmntok_t *key = tokens->next;
            if (key == tokens->end || key->type != JSMN_STRING || key->size != 1) {
                return NULL;
            }
            name = text_of(tokens, tokens->next++);
        }
        LoggedJson *child = take_value(tokens, depth + 1);
        if (child == NULL) {
            return NULL;
        }
        child->name = name;
        *link = child;
        link = &child->next;
    }
    return value;
}

const LoggedJson *logged_json_parse(Slice text, Arena *arena) {
    jsmntok_t *all = NULL;
    int count = text.size <= LONGEST_TEXT ? split(text, &all) : 0;
    const LoggedJson *root = NULL;
    if (count > 0 && all[0].type == JSMN_OBJECT) {
        Tokens tokens = {text.data, all, all + count, ARENA_NEW(arena, LoggedJson, (size_t)count)};
        root = take_value(&tokens, 0);
        root = tokens.next == tokens.end ? root : NULL;
    }
    free(all);
    return root;
}

const LoggedJson *logged_json_member(const LoggedJson *object, Slice name) {
    FOR_EACH_JSON (item, object) {
        if (slice_same(item->name, name)) {
            return item;
        }
    }
    return NULL;
}

static bool read_truth(Slice text, int64_t *value) {
    bool is_true = slice_is(text, "true");
    if (is_true || slice_is(text, "false")) {
        *value = is_true;
        return true;
    }
    return false;
}

bool logged_json_integer(const LoggedJson *item, int64_t *value) {
    if (item == NULL) {
        return false;
    }
    if (slice_starts_with(item->text, "CUDNN_")) {
        return api_constant(item->text, value);
    }
    Slice rest = item->text;
    double real = 0;
    if (read_truth(rest, value) || (slice_take_signed(&rest, value) && rest.size == 0)) {
        return true;
    }
    if (!slice_to_double(item->text, &real) || !(fabs(real) < 0x1p63) || real != floor(real)) {
        return false;
    }
    *value = (int64_t)real;
    return true;
}

bool logged_json_real(const LoggedJson *item, double *value) {
    int64_t truth = 0;
    if (item != NULL && read_truth(item->text, &truth)) {
        *value = (double)truth;
        return true;
    }
    return item != NULL && slice_to_double(item->text, value);
}

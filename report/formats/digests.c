#include "report/formats/digests.h"

#include <inttypes.h>

void digest_format(Text *text, const Digest *digest) {
    Text parts = {0};
    if (digest->nans > 0) {
        text_printf(&parts, "%s NaN", figure_count(digest->nans).text);
    }
    if (digest->infinities > 0) {
        text_separate(&parts, ", ");
        text_printf(&parts, "%s Inf", figure_count(digest->infinities).text);
    }
    if (digest->has_range) {
        text_separate(&parts, ", the rest ");
        text_printf(&parts, "from %g to %g", digest->least, digest->most);
    }
    text_add(text, parts.size > 0 ? text_string(&parts) : "finite");
    text_free(&parts);
}

void digests_format(Text *text, Digests digests, DigestMoment moment) {
    size_t start = text->size;
    for (size_t i = 0; i < digests.count; i++) {
        if (digests.items[i].moment == moment) {
            text_printf(text, "%s%s (", text->size > start ? ", " : "", digests.items[i].buffer);
            digest_format(text, &digests.items[i]);
            text_add(text, ")");
        }
    }
}

static void add_real_if(cJSON *object, const char *key, bool known, double value) {
    cJSON_AddItemToObject(object, key, known ? cJSON_CreateNumber(value) : cJSON_CreateNull());
}

// A hash is text, because many readers of JSON keep only 53 bits of a number.
void json_add_digests(cJSON *object, const char *key, Digests digests) {
    cJSON *list = json_add_array(object, key);
    for (size_t i = 0; i < digests.count; i++) {
        const Digest *digest = &digests.items[i];
        cJSON *entry = json_add_object(list, NULL);
        json_add_text(entry, "buffer", digest->buffer);
        json_add_text(entry, "moment", digest_moment_name(digest->moment));
        json_add_count(entry, "nans", digest->nans);
        json_add_count(entry, "infinities", digest->infinities);
        add_real_if(entry, "least", digest->has_range, digest->least);
        add_real_if(entry, "most", digest->has_range, digest->most);
        char hash[17];
        snprintf(hash, sizeof hash, "%016" PRIx64, digest->hash);
        json_add_text(entry, "hash", digest->has_hash ? hash : NULL);
    }
}

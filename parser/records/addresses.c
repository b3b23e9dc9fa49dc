#include "parser/records/addresses.h"

#include "base/map.h"
#include "parser/records/record.h"

static const char *find_after(Slice text, const char *label) {
    const char *found = slice_find(text, label);
    return found != NULL ? found + strlen(label) : NULL;
}

uint64_t addresses_set_aside(uint64_t seed, Slice body, AddressList *addresses) {
    const char *pointer = find_after(body, "; addr=");
    const char *stream = find_after(body, "; streamId=");
    while (pointer != NULL || stream != NULL) {
        bool is_stream = pointer == NULL || (stream != NULL && stream < pointer);
        LoggedAddress address = {.text = is_stream ? stream : pointer};
        seed = hash_slice(seed, slice_between(body.data, address.text));
        body = slice_between(address.text, slice_end(body));
        bool readable = record_take_pointer(&body, &address.value);
        VECTOR_PUSH(addresses, address);
        if (is_stream) {
            slice_take(&body, " (defaultStream)");
            stream = find_after(body, "; streamId=");
        } else {
            pointer = find_after(body, "; addr=");
        }
        seed = hash_number(seed, !readable ? 2 : !is_stream && address.value == 0);
    }
    return hash_slice(seed, body);
}

int addresses_index_of(const AddressList *addresses, const char *text) {
    for (size_t i = 0; i < addresses->count; i++) {
        if (addresses->items[i].text == text) {
            return (int)i;
        }
    }
    return -1;
}

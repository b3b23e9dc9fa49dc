#include "parser/input/input.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "parser/input/compression.h"

typedef struct OpenArchive {
    const Input *input;
    Archive *archive;
} OpenArchive;

// Closing an archive that lies inside another one puts the outer one into the cache.
static void close_open_archive(OpenArchive *open) {
    archive_close(open->archive);
    free(open);
}

static void keep_open(void *context, Archive *archive) {
    (void)archive;
    OpenArchive *open = context;
    ArchiveCache *cache = open->input->root->cache;
    OpenArchive *replaced = atomic_exchange(cache, open);
    if (replaced != NULL) {
        close_open_archive(replaced);
    }
}

static bool lies_inside(const Input *member, const Input *archive) {
    while (member != NULL && member->archive != archive) {
        member = member->archive;
    }
    return member != NULL;
}

// Gives the member's archive, open at a place before the member.
static OpenArchive *open_archive_of(const Input *member) {
    ArchiveCache *cache = member->root->cache;
    for (OpenArchive *open; (open = atomic_exchange(cache, NULL)) != NULL;) {
        if (open->input == member->archive && archive_problem(open->archive) == NULL &&
            archive_members_passed(open->archive) <= member->member_index) {
            return open;
        }
        if (lies_inside(member->archive, open->input)) {
            keep_open(open, open->archive);
            break;
        }
        close_open_archive(open);
    }
    OpenArchive *open = memory_zeroed(1, sizeof *open);
    open->input = member->archive;
    open->archive = archive_open(decompress(input_open(member->archive), NULL));
    return open;
}

Stream *input_open(const Input *input) {
    if (input->archive == NULL) {
        return file_stream_open(&input->root->file);
    }
    OpenArchive *open = open_archive_of(input);
    while (archive_members_passed(open->archive) <= input->member_index &&
           archive_next(open->archive, &(Member){0})) {
    }
    return archive_member_stream(open->archive, (ArchiveOwner){open, keep_open});
}

Stream *input_open_counted(const Input *input) {
    Stream *stream = input_open(input);
    return input->archive != NULL ? expansion_count(&input->root->expansion, stream) : stream;
}

void archive_cache_free(ArchiveCache *cache) {
    for (OpenArchive *open; (open = atomic_exchange(cache, NULL)) != NULL;) {
        close_open_archive(open);
    }
}

#include "parser/input/listing.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/files.h"
#include "parser/input/compression.h"
#include "parser/input/log_order.h"
#include "parser/input/unpacked.h"

// Reading a member's header takes about as long as unpacking this many bytes.
enum { HEADER_WORK = 4096 };

typedef struct {
    Listing *listing;
    ListingVisitor visitor;
    const char *given; // the path that the user gave
    Error *error;
} Walk;

static bool add_contents(Walk *walk, Input *input, Stream *bytes, size_t depth);

static void skip(const Walk *walk, const char *path, const char *reason, bool may_hold_logs) {
    walk->visitor.on_skipped(walk->visitor.context, path, reason, may_hold_logs);
}

static bool count_entry(Walk *walk) {
    return ++walk->listing->listed <= MOST_LISTED ||
           FAIL(walk->error,
                "%s holds more than the limit of %s files and folders; name a part of it",
                walk->given, figure_count(MOST_LISTED).text);
}

static Input *new_input(Listing *listing, const char *path, InputRoot *root) {
    Input *input = ARENA_NEW(&listing->arena, Input, 1);
    *input = (Input){path, root, .number = listing->listed};
    map_put(&listing->by_path, hash_slice(0, slice_of(path)), input);
    return input;
}

static Input *open_on_disk(Listing *listing, const char *path, Error *error) {
    InputRoot *root = ARENA_NEW(&listing->arena, InputRoot, 1);
    if (!input_file_open(&root->file, path, error)) {
        return NULL;
    }
    root->expansion.file = &root->file;
    root->cache = &listing->cache;
    VECTOR_PUSH(&listing->roots, root);
    return new_input(listing, path, root);
}

static bool is_hidden(Slice name) {
    return (slice_starts_with(name, ".") && !slice_is(name, "..")) || slice_is(name, "__MACOSX");
}

// The archive's top folder may be hidden, since the sender chose it.
static bool is_hidden_member(Slice name) {
    Slice piece;
    for (size_t i = 0; slice_take_piece(&name, '/', &piece); i++) {
        if (is_hidden(piece) && (i > 0 || name.size == 0 || slice_is(piece, "__MACOSX"))) {
            return true;
        }
    }
    return false;
}

static bool add_member(Walk *walk, Input *input, Archive *archive, const Member *member,
                       size_t depth) {
    static const char *const reasons[] = {
        [MEMBER_LINK] = "this is a link, and links in archives are not followed",
        [MEMBER_ENCRYPTED] = "this file is encrypted; unpack the archive with its password",
        [MEMBER_SPECIAL] = "this is not an ordinary file",
    };
    Slice name = slice_of(member->name != NULL ? member->name : "(no name)");
    while (slice_take(&name, "./") || slice_take(&name, "/")) {
    }
    name.size = name.size < LONGEST_MEMBER_NAME ? name.size : LONGEST_MEMBER_NAME;
    Listing *listing = walk->listing;
    const char *path = arena_printf(&listing->arena, "%s/%.*s", input->path, SLICE_ARGS(name));
    Expansion *expansion = &input->root->expansion;
    bool is_listed = true;
    if (member->kind == MEMBER_FILE && !is_hidden_member(name)) {
        Input *file = new_input(listing, path, input->root);
        file->archive = input;
        file->member_index = archive_members_passed(archive) - 1;
        Stream *bytes = archive_member_stream(archive, (ArchiveOwner){0});
        is_listed = add_contents(walk, file, expansion_count(expansion, bytes), depth + 1);
    } else if (member->kind != MEMBER_FOLDER) {
        skip(walk, path, member->kind == MEMBER_FILE ? "it is hidden" : reasons[member->kind],
             member->kind == MEMBER_ENCRYPTED);
    }
    if (is_listed && !member->has_size && member->kind != MEMBER_ENCRYPTED) {
        // libarchive would unpack the member to find its end, and that would not be counted.
        Stream *rest = archive_member_stream(archive, (ArchiveOwner){0});
        rest = expansion_count(expansion, rest);
        stream_drain(rest);
        stream_close(rest);
    }
    return is_listed && expansion_check(expansion, walk->error);
}

static bool add_archive(Walk *walk, Input *input, Stream *bytes, size_t depth) {
    Archive *archive = archive_open(bytes);
    bool is_listed = depth < DEEPEST_ARCHIVE ||
                     FAIL(walk->error, "%s is an archive inside %d others, which is past the limit",
                          input->path, DEEPEST_ARCHIVE);
    for (Member member; is_listed && archive_next(archive, &member);) {
        is_listed = count_entry(walk) && add_member(walk, input, archive, &member, depth);
    }
    if (is_listed && archive_problem(archive) != NULL) {
        skip(walk, input->path, archive_problem(archive), true);
    }
    archive_close(archive);
    return is_listed;
}

// Checkpoints, packages and office documents are zip archives too, but their members are no logs.
static bool is_other_zip(const char *path) {
    const char *dot = strrchr(basename(path), '.');
    return dot != NULL &&
           slice_is_any(slice_of(dot + 1), "pt|pth|ckpt|npz|keras|whl|jar|docx|xlsx|pptx|odt");
}

// Closes the stream. `depth` is the number of archives round the input.
static bool add_contents(Walk *walk, Input *input, Stream *bytes, size_t depth) {
    if (walk->visitor.on_file(walk->visitor.context, input->path, bytes)) {
        bytes = decompress(bytes, &input->root->expansion);
        if (archive_starts(stream_start(bytes)) && !is_other_zip(input->path)) {
            return add_archive(walk, input, bytes, depth);
        }
        VECTOR_PUSH(&walk->listing->logs, input);
    }
    stream_close(bytes);
    return true;
}

static bool order_members(Walk *walk, const Input *archive, size_t first_log) {
    Listing *listing = walk->listing;
    Input **logs = listing->logs.items + first_log;
    size_t count = logs_join_continuations(logs, listing->logs.count - first_log);
    listing->logs.count = first_log + count;
    uint64_t headers = listing->listed - archive->number + 1;
    return logs_order_members(logs, count,
                              archive->root->expansion.unpacked + headers * HEADER_WORK) ||
           FAIL(walk->error,
                "%s holds so many unfinished logs that joining their parts would take too long; "
                "unpack it, and name the folder",
                archive->path);
}

static bool add_file(Walk *walk, Input *input) {
    InputRoot *root = input->root;
    size_t first_log = walk->listing->logs.count;
    bool is_listed = add_contents(walk, input, input_open(input), 0);
    if (root->file.is_too_long) {
        return FAIL(walk->error,
                    "an archive from a pipe is held in memory, and this one is larger than the "
                    "limit of %s; save it as a file, and name that",
                    figure_bytes(MOST_KEPT_OF_A_PIPE).text);
    }
    is_listed = is_listed && expansion_check(&root->expansion, walk->error) &&
                (walk->listing->logs.count == first_log || order_members(walk, input, first_log));
    // Reading the logs unpacks the same bytes again.
    root->expansion = (Expansion){.file = &root->file};
    root->file.keeps_bytes = false;
    return is_listed;
}

static bool add_folder(Walk *walk, const char *folder, size_t depth);

static bool add_folder_entry(Walk *walk, const char *path, size_t depth) {
    struct stat status;
    struct stat link;
    Error error;
    if (is_hidden(slice_of(basename(path)))) {
        skip(walk, path, "it is hidden", false);
    } else if (stat(path, &status) != 0 || lstat(path, &link) != 0) {
        error_format(&error, "this cannot be opened: %s", strerror(errno));
        skip(walk, path, error.message, false);
    } else if (S_ISDIR(link.st_mode)) {
        return add_folder(walk, path, depth + 1);
    } else if (!S_ISREG(status.st_mode)) {
        skip(walk, path,
             S_ISDIR(status.st_mode) ? "this is a link to a folder; name it to have it read"
                                     : "this is not an ordinary file",
             false);
    } else {
        Input *input = open_on_disk(walk->listing, path, &error);
        if (input != NULL) {
            return add_file(walk, input);
        }
        skip(walk, path, error.message, true);
    }
    return true;
}

static bool add_folder(Walk *walk, const char *folder, size_t depth) {
    if (depth > DEEPEST_FOLDER) {
        return FAIL(walk->error, "%s lies deeper than the limit of %d folders", folder,
                    DEEPEST_FOLDER);
    }
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) {
        error_format(walk->error, "cannot list %s: %s", folder, strerror(errno));
        if (depth > 0) {
            skip(walk, folder, walk->error->message, true);
        }
        return depth > 0;
    }
    Slice prefix = slice_without_suffix(slice_of(folder), "/");
    bool is_listed = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (is_listed && !slice_is_any(slice_of(name), ".|..")) {
            const char *path =
                arena_printf(&walk->listing->arena, "%.*s/%s", SLICE_ARGS(prefix), name);
            is_listed = count_entry(walk) && add_folder_entry(walk, path, depth);
        }
        free(entries[i]);
    }
    free((void *)entries);
    return is_listed;
}

static bool is_ordinary_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

// A packed log that is named alone goes on in the files beside it too.
static bool add_named_file(Walk *walk, const char *path) {
    Listing *listing = walk->listing;
    Input *input = open_on_disk(listing, path, walk->error);
    bool is_listed = input != NULL && add_file(walk, input);
    glob_t found = unpacked_continuations(path);
    for (size_t i = 0; is_listed && i < found.gl_pathc; i++) {
        if (is_ordinary_file(found.gl_pathv[i])) {
            path = arena_copy(&listing->arena, slice_of(found.gl_pathv[i]));
            input = open_on_disk(listing, path, walk->error);
            is_listed = input != NULL && add_file(walk, input);
        }
    }
    globfree(&found);
    return is_listed;
}

bool listing_add(Listing *listing, const char *path, ListingVisitor visitor, Error *error) {
    path = arena_copy(&listing->arena, slice_of(path));
    Walk walk = {listing, visitor, path, error};
    struct stat status;
    bool is_folder = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    return is_folder ? add_folder(&walk, path, 0) : add_named_file(&walk, path);
}

void listing_finish(Listing *listing) {
    listing->logs.count = logs_join_continuations(listing->logs.items, listing->logs.count);
}

Stream *listing_open_beside(Listing *listing, const char *path, const char *name, Error *error) {
    const Input *neighbour = map_get(&listing->by_path, hash_slice(0, slice_of(path)));
    const char *wanted =
        arena_printf(&listing->arena, "%.*s%s", (int)file_folder(path).size, path, name);
    const Input *input = map_get(&listing->by_path, hash_slice(0, slice_of(wanted)));
    error_format(error, "there is no file %s beside %s", name, path);
    if (neighbour == NULL || strchr(name, '/') != NULL || strcmp(wanted, "-") == 0 ||
        (neighbour->archive == NULL && neighbour->root->file.is_pipe)) {
        return NULL;
    }
    if (input == NULL && neighbour->archive == NULL && is_ordinary_file(wanted)) {
        input = open_on_disk(listing, wanted, error);
    }
    return input != NULL ? input_open(input) : NULL;
}

static int by_member_index(const void *one, const void *other) {
    size_t a = (*(Input *const *)one)->member_index;
    size_t b = (*(Input *const *)other)->member_index;
    return (a > b) - (a < b);
}

void listing_members_beside(const Listing *listing, const char *path, InputList *members) {
    const Input *neighbour = map_get(&listing->by_path, hash_slice(0, slice_of(path)));
    if (neighbour == NULL || neighbour->archive == NULL) {
        return;
    }
    for (size_t i = 0; i < listing->by_path.capacity; i++) {
        Input *input = listing->by_path.slots[i].value;
        if (input != NULL && input->archive == neighbour->archive &&
            slice_same(file_folder(input->path), file_folder(path))) {
            VECTOR_PUSH(members, input);
        }
    }
    if (members->count > 1) {
        qsort(members->items, members->count, sizeof(Input *), by_member_index);
    }
}

void listing_free(Listing *listing) {
    archive_cache_free(&listing->cache);
    for (size_t i = 0; i < listing->roots.count; i++) {
        input_file_free(&listing->roots.items[i]->file);
    }
    VECTOR_FREE(&listing->roots);
    VECTOR_FREE(&listing->logs);
    map_free(&listing->by_path);
    arena_free(&listing->arena);
}

#include "report/formats/hidden_paths.h"

#include <ctype.h>

#include "base/files.h"

// A name in a path that has no quotes round it may have this many spaces.
enum { MOST_SPACES = 4 };

// The last name of a path is shown only with one of these extensions. Any other may be a folder's.
static const char file_types[] =
    "py|pyc|pyx|ipynb|c|cc|cpp|cxx|cu|cuh|h|hpp|rs|java|so|dll|pyd|exe|sh|bat|log|txt|out|err|json|"
    "jsonl|yaml|yml|csv|safetensors|pt|pth|ckpt|npy|npz|onnx|gz|tgz|zst|xz|bz2|zip|tar";
// These show that a word is a path even where its start is missing or is joined to other text.
static const char usual_folders[] =
    "home|Users|root|usr|opt|mnt|tmp|var|scratch|site-packages|dist-packages";

static bool is_separator(char c) {
    return c == '/' || c == '\\';
}

static bool is_name_character(char c) {
    return (unsigned char)c >= 0x80 || isalnum((unsigned char)c) ||
           (c != '\0' && strchr("._-+~@%$#", c) != NULL);
}

static bool is_path_character(char c) {
    return is_name_character(c) || is_separator(c);
}

static Slice last_name(Slice path) {
    size_t start = path.size;
    while (start > 0 && !is_separator(path.data[start - 1])) {
        start--;
    }
    return slice_skip(path, start);
}

static Slice without_last_separators(Slice path) {
    while (path.size > 0 && is_separator(path.data[path.size - 1])) {
        path.size--;
    }
    return path;
}

static Slice folder_of(Slice path) {
    return without_last_separators((Slice){path.data, path.size - last_name(path).size});
}

static uint64_t *count_in(HiddenPaths *paths, Map *map, Slice key) {
    uint64_t *count = map_get(map, hash_slice(0, key));
    if (count == NULL) {
        count = ARENA_NEW(&paths->arena, uint64_t, 1);
        map_put(map, hash_slice(0, key), count);
    }
    return count;
}

static void add_known(HiddenPaths *paths, Slice path, bool is_folder) {
    path = without_last_separators(path);
    bool is_bare_folder = is_folder && last_name(path).size == path.size;
    if (path.size == 0 || is_bare_folder || (*count_in(paths, &paths->known_by_path, path))++ > 0) {
        return;
    }
    VECTOR_PUSH(&paths->known, ((KnownPath){path, is_folder}));
    *count_in(paths, &paths->namesakes, last_name(path)) += !is_folder;
}

void hidden_paths_add_file(HiddenPaths *paths, const char *path) {
    add_known(paths, slice_of(path), false);
    add_known(paths, file_folder(path), true);
}

void hidden_paths_add_job(HiddenPaths *paths, const Job *job) {
    for (size_t i = 0; i < job->files.count; i++) {
        hidden_paths_add_file(paths, job->files.items[i]);
    }
    for (size_t i = 0; i < job->skipped.count; i++) {
        hidden_paths_add_file(paths, job->skipped.items[i].file);
    }
    for (size_t r = 0; r < job->recordings.count; r++) {
        const Recording *recording = &job->recordings.items[r];
        hidden_paths_add_file(paths, recording->path);
        hidden_paths_add_file(paths, recording->program);
        for (size_t i = 0; i < recording->library_count; i++) {
            add_known(paths, file_folder(recording->libraries[i].path), true);
        }
    }
}

// Full stops at the end belong to the sentence.
static size_t word_end(Slice text, size_t start) {
    size_t end = start;
    while (end < text.size && is_path_character(text.data[end])) {
        end++;
    }
    while (end > start && text.data[end - 1] == '.') {
        end--;
    }
    return end;
}

// The longest known path that starts the text. Only a folder may go on with further names.
static KnownPath find_known(const HiddenPaths *paths, Slice text) {
    KnownPath best = {0};
    for (size_t i = 0; i < paths->known.count; i++) {
        KnownPath known = paths->known.items[i];
        size_t size = known.path.size;
        if (size > best.path.size && size <= text.size && known.path.data[0] == text.data[0] &&
            slice_same(known.path, (Slice){text.data, size}) &&
            (word_end(text, size) == size || (known.is_folder && is_separator(text.data[size])))) {
            best = known;
        }
    }
    return best;
}

// The numbers of "libcudnn.so.9" and "cudnn.log.1234" do not count as the extension.
static bool has_file_type(Slice name) {
    for (const char *dot; name.size > 0 && (dot = memrchr(name.data, '.', name.size)) != NULL;) {
        Slice extension = slice_between(dot + 1, slice_end(name));
        if (extension.size == 0 || !isdigit((unsigned char)extension.data[0])) {
            return slice_is_any(extension, file_types);
        }
        name = slice_between(name.data, dot);
    }
    return false;
}

static bool has_usual_folder(Slice word) {
    for (Slice rest = folder_of(word); rest.size > 0; rest = folder_of(rest)) {
        if (slice_is_any(last_name(rest), usual_folders)) {
            return true;
        }
    }
    return false;
}

// The size of the "C:" or "file:" that starts the text, or 0.
static size_t root_size(Slice text) {
    size_t size = 0;
    while (size < text.size && isalnum((unsigned char)text.data[size])) {
        size++;
    }
    Slice rest = slice_skip(text, size);
    bool is_drive = size == 1 && isalpha((unsigned char)text.data[0]) &&
                    (slice_starts_with(rest, ":\\") || slice_starts_with(rest, ":/"));
    return is_drive || (size > 0 && slice_starts_with(rest, "://")) ? size + 1 : 0;
}

// A slash may also divide or close a tag, as in "(a)/b" and "</b>".
static bool starts_absolute(Slice word, char before) {
    bool is_rooted = slice_take(&word, "/") || slice_take(&word, "\\/") ||
                     slice_take(&word, "\\\\") || slice_take(&word, "~/") ||
                     slice_take(&word, "./") || slice_take(&word, "../");
    return is_rooted && without_last_separators(word).size > 0 && strchr("<)]*", before) == NULL;
}

// "x.c/w.c" is a division in a condition of cuDNN's, and "key/value" is no path either.
static bool is_relative(Slice word) {
    Slice name = last_name(word);
    Slice folder = folder_of(word);
    bool may_divide = last_name(folder).size == folder.size &&
                      (slice_ends_with(name, ".c") || slice_ends_with(name, ".h"));
    return has_usual_folder(word) || (folder.size > 0 && has_file_type(name) && !may_divide);
}

// Goes on over the spaces and brackets of "C:\Program Files (x86)\NVIDIA" and the like.
static size_t unquoted_end(Slice text, size_t end) {
    size_t spaces = 0;
    for (size_t at = end; at < text.size && spaces <= MOST_SPACES &&
                          !has_file_type(last_name((Slice){text.data, end}));) {
        char joint = text.data[at++];
        if (joint == '\0' || strchr(" ()[]=&'", joint) == NULL) {
            break;
        }
        spaces++;
        Slice word = {text.data + at, word_end(text, at) - at};
        if (root_size(slice_skip(text, at)) > 0 || starts_absolute(word, joint)) {
            break;
        }
        at += word.size;
        if (last_name(word).size < word.size || has_file_type(word)) {
            end = at;
            spaces = 0;
        }
    }
    return end;
}

// The size of the path that starts the text, or 0. Its first `known` bytes are a known folder.
static size_t path_size(Slice text, char before, size_t known) {
    size_t root = known > 0 ? known : root_size(text);
    Slice word = {text.data, word_end(text, root)};
    bool is_absolute = root > 0 || starts_absolute(word, before);
    if (!is_absolute && !is_relative(word)) {
        return 0;
    }
    if (word.size == known) {
        return known;
    }
    size_t end = unquoted_end(text, word.size);
    const char *quote = before == '"' || before == '\'' || before == '`'
                            ? memchr(text.data + end, before, text.size - end)
                            : NULL;
    bool fills_quotes = quote != NULL && !has_file_type(last_name((Slice){text.data, end})) &&
                        slice_find(slice_between(text.data, quote), ": ") == NULL;
    return fills_quotes ? (size_t)(quote - text.data) : end;
}

static void add_folder(HiddenPaths *paths, Slice folder, Text *out) {
    uint64_t *number = count_in(paths, &paths->numbers, without_last_separators(folder));
    *number = *number != 0 ? *number : paths->numbers.count;
    text_add(out, "[folder ");
    text_add_count(out, *number);
    text_add(out, "]");
}

static void add_file(HiddenPaths *paths, Slice path, bool with_folder, Text *out) {
    if (with_folder && last_name(path).size < path.size) {
        add_folder(paths, folder_of(path), out);
        text_add(out, "/");
    }
    text_append(out, last_name(path));
}

// Adds what starts a text that is not empty, and gives the size that this had in the text.
static size_t add_word(HiddenPaths *paths, Slice text, char before, Text *out) {
    size_t size = 0;
    if (slice_starts_with(text, "http://") || slice_starts_with(text, "https://")) {
        while (size < text.size && isgraph((unsigned char)text.data[size]) &&
               strchr("\"'<>,", text.data[size]) == NULL) {
            size++;
        }
        text_append(out, (Slice){text.data, size});
        return size;
    }
    KnownPath known = find_known(paths, text);
    if (known.path.size > 0 && !known.is_folder) {
        add_file(paths, known.path, *count_in(paths, &paths->namesakes, last_name(known.path)) > 1,
                 out);
        return known.path.size;
    }
    Slice path = {text.data, path_size(text, before, known.path.size)};
    // In JSON, a backslash at the end belongs to the quote that follows.
    path = path.size > 1 ? slice_without_suffix(path, "\\") : path;
    if (path.size == 0) {
        do {
            size++;
        } while (size < text.size && is_path_character(text.data[0]) &&
                 is_path_character(text.data[size]));
        text_append(out, (Slice){text.data, size});
        return size;
    }
    if (path.size > known.path.size &&
        (has_file_type(last_name(path)) || slice_is(last_name(folder_of(path)), "bin"))) {
        add_file(paths, path, true, out);
    } else {
        add_folder(paths, path, out);
    }
    return path.size;
}

void hidden_paths_apply(HiddenPaths *paths, Slice text, Text *out) {
    bool may_have_path = slice_find(text, "/") != NULL || slice_find(text, "\\") != NULL;
    char before = ' ';
    while (may_have_path && text.size > 0) {
        size_t size = add_word(paths, text, before, out);
        before = text.data[size - 1];
        text = slice_skip(text, size);
    }
    text_append(out, text);
}

void hidden_paths_free(HiddenPaths *paths) {
    VECTOR_FREE(&paths->known);
    map_free(&paths->known_by_path);
    map_free(&paths->namesakes);
    map_free(&paths->numbers);
    arena_free(&paths->arena);
}

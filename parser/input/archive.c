#include "parser/input/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>

#include "base/memory.h"

enum { INPUT_SIZE = 64 * 1024 };

struct Archive {
    struct archive *reader;
    struct archive_entry *entry;
    locale_t utf8; // libarchive converts names into the locale's encoding
    Stream *below;
    size_t members_passed;
    bool is_broken;
    bool wanted_more; // libarchive has asked for bytes past the end
    Error problem;
    char input[INPUT_SIZE];
};

typedef struct {
    Stream stream;
    Archive *archive;
    ArchiveOwner owner;
    Slice block;
    uint64_t hole;   // the number of zeros that come before the block
    uint64_t offset; // in the member, of the block's end
    bool is_last_block;
} MemberStream;

// A zip is read from its start and not from the list at its end. That also works inside another
// archive, and for a zip that is cut short.
static struct archive *new_reader(void) {
    struct archive *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip_streamable(reader);
    archive_read_set_options(reader, "tar:read_concatenated_archives,tar:!mac-ext");
    return reader;
}

// libarchive would take a log that starts with a hole for an empty tar.
bool archive_starts(Slice start) {
    if (start.size == 0 || start.data[0] == '\0') {
        return false;
    }
    struct archive *reader = new_reader();
    bool is_archive = archive_read_open_memory(reader, start.data, start.size) == ARCHIVE_OK;
    archive_read_free(reader);
    return is_archive;
}

// When libarchive cannot convert a name, it ends the program if errno is ENOMEM, even if an
// allocation of other code left that value there.
static void clear_errno_for_libarchive(void) {
    errno = 0;
}

static la_ssize_t read_below(struct archive *reader, void *context, const void **bytes) {
    (void)reader;
    Archive *archive = context;
    *bytes = archive->input;
    size_t size = stream_read(archive->below, archive->input, INPUT_SIZE);
    archive->wanted_more |= size == 0;
    clear_errno_for_libarchive();
    return (la_ssize_t)size;
}

static la_int64_t skip_below(struct archive *reader, void *context, la_int64_t count) {
    (void)reader;
    return (la_int64_t)stream_skip(((Archive *)context)->below, (uint64_t)count);
}

static void explain_failure(const Archive *archive, Error *error) {
    const char *reason = archive_error_string(archive->reader);
    if (archive->below->has_ended && stream_problem(archive->below) != NULL) {
        *error = archive->below->problem;
    } else if (archive_errno(archive->reader) == ENOMEM) {
        error_format(error, NO_MEMORY_TO_UNPACK);
    } else if (archive->wanted_more) {
        error_format(error, "the archive is cut short; what follows is lost");
    } else {
        error_format(error, "the archive cannot be read from here on: %s",
                     reason != NULL ? reason : "it is corrupt");
    }
}

static bool note_failure(Archive *archive) {
    archive->is_broken = true;
    explain_failure(archive, &archive->problem);
    return false;
}

static Archive *start_reading(struct archive *reader, Stream *below) {
    Archive *archive = memory_zeroed(1, sizeof *archive);
    archive->reader = reader;
    archive->below = below;
    archive->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (archive_read_open2(reader, archive, NULL, read_below, skip_below, NULL) != ARCHIVE_OK) {
        note_failure(archive);
    }
    return archive;
}

Archive *archive_open(Stream *below) {
    return start_reading(new_reader(), below);
}

static MemberKind kind_of(struct archive_entry *entry) {
    if (archive_entry_hardlink(entry) != NULL || archive_entry_filetype(entry) == AE_IFLNK) {
        return MEMBER_LINK;
    }
    if (archive_entry_filetype(entry) != AE_IFREG) {
        return archive_entry_filetype(entry) == AE_IFDIR ? MEMBER_FOLDER : MEMBER_SPECIAL;
    }
    return archive_entry_is_encrypted(entry) ? MEMBER_ENCRYPTED : MEMBER_FILE;
}

bool archive_next(Archive *archive, Member *member) {
    if (archive->is_broken) {
        return false;
    }
    locale_t before = uselocale(archive->utf8);
    clear_errno_for_libarchive();
    int result = archive_read_next_header(archive->reader, &archive->entry);
    bool found = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    if (found) {
        *member = (Member){archive_entry_pathname(archive->entry), kind_of(archive->entry),
                           archive_entry_size_is_set(archive->entry) != 0};
        archive->members_passed++;
    }
    uselocale(before);
    if (result == ARCHIVE_EOF) {
        // A checksum at the end of compressed data is checked only when it is reached.
        stream_drain(archive->below);
        archive->problem = archive->below->problem;
        archive->is_broken = true;
        return false;
    }
    return found || note_failure(archive);
}

size_t archive_members_passed(const Archive *archive) {
    return archive->members_passed;
}

const char *archive_problem(const Archive *archive) {
    return archive->problem.message[0] != '\0' ? archive->problem.message : NULL;
}

void archive_close(Archive *archive) {
    archive_read_free(archive->reader);
    if (archive->utf8 != (locale_t)0) {
        freelocale(archive->utf8);
    }
    stream_close(archive->below);
    free(archive);
}

static void take_block(MemberStream *self) {
    const void *bytes = NULL;
    size_t size = 0;
    la_int64_t offset = 0;
    int result = archive_read_data_block(self->archive->reader, &bytes, &size, &offset);
    self->is_last_block = result != ARCHIVE_OK;
    if (result == ARCHIVE_EOF) {
        size = 0;
    } else if (result != ARCHIVE_OK) {
        explain_failure(self->archive, &self->stream.problem);
        if (result == ARCHIVE_FATAL) {
            note_failure(self->archive);
        }
        return;
    }
    // At the end, the offset tells whether a sparse member ends in a hole.
    self->hole =
        offset > 0 && (uint64_t)offset > self->offset ? (uint64_t)offset - self->offset : 0;
    self->offset += self->hole + size;
    self->block = (Slice){bytes, size};
}

static size_t read_member(Stream *stream, char *buffer, size_t capacity) {
    MemberStream *self = (MemberStream *)stream;
    while (self->hole == 0 && self->block.size == 0 && !self->is_last_block) {
        take_block(self);
    }
    if (self->hole == 0) {
        return slice_take_bytes(&self->block, buffer, capacity);
    }
    size_t size = self->hole < capacity ? self->hole : capacity;
    memset(buffer, 0, size);
    self->hole -= size;
    return size;
}

static void skip_hole_in_member(Stream *stream) {
    MemberStream *self = (MemberStream *)stream;
    while (stream_problem(stream) == NULL && self->block.size == 0 && !self->is_last_block) {
        take_block(self);
    }
    self->hole = 0;
}

static void release_member(Stream *stream) {
    MemberStream *self = (MemberStream *)stream;
    if (self->owner.take != NULL) {
        self->owner.take(self->owner.context, self->archive);
    }
}

Stream *archive_member_stream(Archive *archive, ArchiveOwner owner) {
    MemberStream *self = memory_zeroed(1, sizeof *self);
    self->stream = (Stream){read_member, NULL, skip_hole_in_member, .release = release_member};
    self->archive = archive;
    self->owner = owner;
    if (archive->is_broken) {
        error_format(&self->stream.problem, "%s",
                     archive_problem(archive) != NULL ? archive_problem(archive)
                                                      : "the archive changed while it was read");
    }
    return &self->stream;
}

static void close_archive(void *context, Archive *archive) {
    (void)context;
    archive_close(archive);
}

Stream *archive_decompress(Stream *below) {
    struct archive *reader = archive_read_new();
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_format_raw(reader);
    Archive *archive = start_reading(reader, below);
    archive_next(archive, &(Member){0});
    return archive_member_stream(archive, (ArchiveOwner){NULL, close_archive});
}

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LIBRARIES IMPORTED_TARGET libcjson libpcre2-8 zlib libzstd libffi)
  pkg_check_modules(ARCHIVE libarchive)
endif()
# xxHash and jsmn are used as headers alone.
find_path(XXHASH_INCLUDE_DIR xxhash.h)
find_path(JSMN_INCLUDE_DIR jsmn.h)
if(NOT LIBRARIES_FOUND OR NOT ARCHIVE_FOUND OR NOT XXHASH_INCLUDE_DIR OR NOT JSMN_INCLUDE_DIR)
  message(FATAL_ERROR
    "cudnnlog needs pkg-config and the development files of cJSON, PCRE2, zlib, Zstandard, libffi, "
    "libarchive, jsmn and xxHash. On Debian and Ubuntu, scripts/install-packages installs them.")
endif()
include_directories(SYSTEM ${XXHASH_INCLUDE_DIR} ${JSMN_INCLUDE_DIR} ${ARCHIVE_INCLUDE_DIRS})
find_package(Threads REQUIRED)

# The shared libarchive loads libxml2 and ICU, 35 MB in all, for a format that is not read here. From
# the static one the linker takes only tar, zip, xz and bzip2, which need the libraries below.
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive HINTS ${ARCHIVE_LIBRARY_DIRS} REQUIRED)
set(ARCHIVE_NEEDS "")
if(ARCHIVE_LIBRARY MATCHES "\\.a$")
  list(FILTER ARCHIVE_STATIC_LIBRARIES INCLUDE REGEX "^(lzma|bz2|nettle|crypto|iconv)$")
  foreach(name ${ARCHIVE_STATIC_LIBRARIES})
    find_library(ARCHIVE_NEEDS_${name} ${name} HINTS ${ARCHIVE_STATIC_LIBRARY_DIRS} REQUIRED)
    list(APPEND ARCHIVE_NEEDS ${ARCHIVE_NEEDS_${name}})
  endforeach()
endif()

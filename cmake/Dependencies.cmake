# Finds the libraries, or names the packages that are missing. It makes the target libraries, and sets
# ARCHIVE_LIBRARY and ARCHIVE_NEEDS.
find_package(Threads REQUIRED)
add_library(libraries INTERFACE)
if(CUDNNLOG_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  add_link_options(-static-libgcc -static-libstdc++)
endif()

macro(note_missing apt dnf)
  string(APPEND missing_apt " ${apt}")
  string(APPEND missing_dnf " ${dnf}")
endmacro()

# A library whose name is empty is used as a header alone.
macro(use_library header name apt dnf)
  find_path(INCLUDE_DIR_${apt} ${header})
  set(library "")
  if(NOT "${name}" STREQUAL "")
    find_library(LIBRARY_${apt} ${name})
    set(library ${LIBRARY_${apt}})
  endif()
  if(INCLUDE_DIR_${apt} AND NOT library MATCHES "-NOTFOUND$")
    include_directories(SYSTEM ${INCLUDE_DIR_${apt}})
    target_link_libraries(libraries INTERFACE ${library})
  else()
    note_missing(${apt} ${dnf})
  endif()
endmacro()

use_library(cjson/cJSON.h cjson libcjson-dev cjson-devel)
use_library(pcre2.h pcre2-8 libpcre2-dev pcre2-devel)
use_library(zlib.h z zlib1g-dev zlib-devel)
use_library(zstd.h zstd libzstd-dev libzstd-devel)
use_library(ffi.h ffi libffi-dev libffi-devel)
use_library(xxhash.h "" libxxhash-dev xxhash-devel)
use_library(jsmn.h "" libjsmn-dev jsmn-devel)
use_library(archive.h "" libarchive-dev libarchive-devel)

# The shared libarchive loads libxml2 and ICU, 35 MB in all, for a format that is not read here. From
# the static one the linker takes only tar, zip, xz and bzip2, which need the libraries below.
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive)
set(ARCHIVE_NEEDS "")
macro(use_for_archives name apt dnf)
  find_library(LIBRARY_${apt} ${name})
  if(LIBRARY_${apt})
    list(APPEND ARCHIVE_NEEDS ${LIBRARY_${apt}})
  else()
    note_missing(${apt} ${dnf})
  endif()
endmacro()
if(NOT ARCHIVE_LIBRARY OR ARCHIVE_LIBRARY MATCHES "\\.a$")
  use_for_archives(lzma liblzma-dev xz-devel)
  use_for_archives(bz2 libbz2-dev bzip2-devel)
  # The libarchive of scripts/portable-toolchain is built without ciphers.
  if(NOT CUDNNLOG_STATIC)
    use_for_archives(nettle nettle-dev nettle-devel)
  endif()
endif()

if(missing_apt)
  message(FATAL_ERROR "Some libraries that cudnnlog needs are missing. Install them, and try again.\n"
                      " Debian or Ubuntu: sudo apt install${missing_apt}\n"
                      " Fedora or RHEL:   sudo dnf install${missing_dnf}\n")
endif()

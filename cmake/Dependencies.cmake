find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LIBRARIES IMPORTED_TARGET libcjson libpcre2-8 zlib libzstd libffi)
endif()
# xxHash and jsmn are used as headers alone.
find_path(XXHASH_INCLUDE_DIR xxhash.h)
find_path(JSMN_INCLUDE_DIR jsmn.h)
if(NOT LIBRARIES_FOUND OR NOT XXHASH_INCLUDE_DIR OR NOT JSMN_INCLUDE_DIR)
  message(FATAL_ERROR
    "cudnnlog needs pkg-config and the development files of cJSON, PCRE2, zlib, Zstandard, libffi, "
    "jsmn and xxHash. On Debian and Ubuntu, scripts/install-packages installs them.")
endif()
include_directories(SYSTEM ${XXHASH_INCLUDE_DIR} ${JSMN_INCLUDE_DIR})
find_package(Threads REQUIRED)

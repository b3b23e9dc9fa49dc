cmake_minimum_required(VERSION 3.18)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(cudnnlog VERSION ${version} LANGUAGES C)

option(CUDNNLOG_CUDA "Build GPU replay if there is a CUDA toolkit" ON)
option(CUDNNLOG_STATIC "Link all but the C library statically, as scripts/package does" OFF)
option(CUDNNLOG_TESTS "Build the tests, which need cmocka" OFF)
option(CUDNNLOG_WERROR "Treat warnings as errors" OFF)
option(CUDNNLOG_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CUDNNLOG_FUZZ "Build the libFuzzer harnesses, which needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.21)
  set(CMAKE_C_STANDARD 17)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

set(c_flags -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wstrict-prototypes
            -Wmissing-prototypes)
if(CUDNNLOG_WERROR)
  list(APPEND c_flags -Werror)
endif()
if(CUDNNLOG_SANITIZE)
  list(APPEND c_flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(CUDNNLOG_FUZZ)
  list(APPEND c_flags -fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)

include(cmake/Notices.cmake)
include(cmake/Layers.cmake)

add_executable(cudnnlog cli/main.c)
target_link_libraries(cudnnlog PRIVATE cli)

# Tests, fuzzers and benchmarks may include any header.
add_library(all_layers INTERFACE)
target_include_directories(all_layers INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(all_layers INTERFACE cli)

if(CUDNNLOG_HAS_CUDA)
  add_executable(kernel_speed benchmarks/kernel_speed.c)
  target_link_libraries(kernel_speed PRIVATE all_layers)
endif()

include(cmake/Install.cmake)

if(CUDNNLOG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(CUDNNLOG_FUZZ)
  foreach(harness reader archives planner graph_json messages frontend_log saved_values)
    add_executable(fuzz_${harness} tests/fuzz/${harness}.c)
    target_link_libraries(fuzz_${harness} PRIVATE all_layers -fsanitize=fuzzer)
  endforeach()
endif()

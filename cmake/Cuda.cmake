# Sets CUDNNLOG_HAS_CUDA. Without a toolkit the build goes on, and only GPU replay is left out.
set(CUDNNLOG_HAS_CUDA OFF)
if(CUDNNLOG_CUDA)
  find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NVCC AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${NVCC})
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    find_package(CUDAToolkit 12 QUIET)
  endif()
endif()

if(NOT CUDAToolkit_FOUND)
  message(STATUS "Building without GPU replay; every other command, and replay --dry-run, will work. "
                 "To get it, install the CUDA toolkit (12 or later, from "
                 "developer.nvidia.com/cuda-downloads), put nvcc on PATH and build in a new folder.")
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Machine code for every GPU that the toolkit knows; newer ones compile the PTX of the last.
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE listed)
  string(REGEX MATCHALL "[0-9]+" CMAKE_CUDA_ARCHITECTURES "${listed}")
  list(SORT CMAKE_CUDA_ARCHITECTURES COMPARE NATURAL)
  # The reference's kernels take half a minute for each architecture. Machine code for x.0 runs on
  # every x.y, so they get only that, and the PTX of the oldest for any other GPU.
  list(GET CMAKE_CUDA_ARCHITECTURES 0 oldest)
  set(REFERENCE_CUDA_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES})
  list(FILTER REFERENCE_CUDA_ARCHITECTURES INCLUDE REGEX "0$")
  list(REMOVE_ITEM REFERENCE_CUDA_ARCHITECTURES ${oldest})
  list(TRANSFORM REFERENCE_CUDA_ARCHITECTURES APPEND -real)
  list(APPEND REFERENCE_CUDA_ARCHITECTURES ${oldest})
  list(POP_BACK CMAKE_CUDA_ARCHITECTURES newest)
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES APPEND -real)
  list(APPEND CMAKE_CUDA_ARCHITECTURES ${newest})
endif()
enable_language(CXX)
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 17)
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>)
if(CUDNNLOG_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()
get_filename_component(CUDA_TOOLKIT_FOLDER ${CUDAToolkit_BIN_DIR} DIRECTORY)
find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
          ${CUDA_TOOLKIT_FOLDER}/extras/CUPTI/include)
set(CUDNNLOG_HAS_CUDA ON)

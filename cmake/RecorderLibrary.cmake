# The library that `record --light` puts into a program. It needs nothing but the C library.
set(RECORDER_LIBRARY ${PROJECT_BINARY_DIR}/layers/cudnnlog-recorder.so)
file(GLOB recorder_sources CONFIGURE_DEPENDS record/library/*.c)
add_library(recorder_library MODULE ${recorder_sources} base/map.c base/memory.c base/slice.c base/text.c)
target_include_directories(recorder_library PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(recorder_library PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

# The program's own sanitizer cannot go into another program. Optimisation is always on, because dlsym
# has to end in a tail call.
set(recorder_flags ${c_flags})
list(FILTER recorder_flags EXCLUDE REGEX sanitize)
set_target_properties(recorder_library PROPERTIES
  PREFIX "" OUTPUT_NAME cudnnlog-recorder LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/layers
  C_VISIBILITY_PRESET hidden SKIP_BUILD_RPATH ON
  COMPILE_OPTIONS "${recorder_flags};-O2;-foptimize-sibling-calls;-ftls-model=initial-exec;-fno-plt"
  LINK_OPTIONS "-s;LINKER:-z,defs;LINKER:-z,now;LINKER:--as-needed")

# The program pushes this code out of the caches between its calls, so inlining across files saves a
# sixth of the time. It would upset the assembly in scanner.c, and the override in weight_query.c.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  target_compile_options(recorder_library PRIVATE -flto)
  target_link_options(recorder_library PRIVATE -flto -flto-partition=one)
  set_source_files_properties(record/library/scanner.c record/library/weight_query.c PROPERTIES
    COMPILE_OPTIONS -fno-lto)
endif()

if(CUDNNLOG_HAS_CUDA)
  set(targets "")
  foreach(architecture ${CMAKE_CUDA_ARCHITECTURES})
    if(architecture MATCHES "^([0-9]+[af]?)(-real|-virtual)?$")
      if(NOT CMAKE_MATCH_2 STREQUAL -virtual)
        list(APPEND targets -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
      endif()
      if(NOT CMAKE_MATCH_2 STREQUAL -real)
        list(APPEND targets -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
      endif()
    else()
      list(APPEND targets -arch=${architecture})
    endif()
  endforeach()
  if(CUDNNLOG_WERROR)
    list(APPEND targets --Werror=all-warnings)
  endif()
  set(image ${PROJECT_BINARY_DIR}/layers/scan_kernel.fatbin)
  add_custom_command(OUTPUT ${image}
    COMMAND ${CMAKE_CUDA_COMPILER} ${NVCC_HOST_OPTION} -Wno-deprecated-gpu-targets -fatbin -std=c++17
            ${targets} -I${PROJECT_SOURCE_DIR} -o ${image}
            ${PROJECT_SOURCE_DIR}/record/library/scan_kernel.cu
    DEPENDS record/library/scan_kernel.cu record/library/scan_kernel.h kernels/grid_constant.cuh VERBATIM)
  target_sources(recorder_library PRIVATE ${image})
  set_source_files_properties(record/library/scanner.c PROPERTIES
    OBJECT_DEPENDS ${image} COMPILE_DEFINITIONS "SCAN_KERNEL_IMAGE=\"${image}\"")
endif()

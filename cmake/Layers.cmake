# The layers of the program, from the bottom up. Each folder is one library. A layer can include only
# its own headers and those of the layers that it uses, so a wrong dependency does not compile.

# add_layer(FOLDER [USES LAYER_OR_LIBRARY...] [WITHOUT REGEX]) makes the target that is named after
# the folder, with "_" for "/". Sources that match WITHOUT are left out.
function(add_layer folder)
  cmake_parse_arguments(LAYER "" WITHOUT USES ${ARGN})
  string(REPLACE / _ target ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cu)
  if(LAYER_WITHOUT)
    list(FILTER sources EXCLUDE REGEX ${LAYER_WITHOUT})
  endif()
  if(sources)
    add_library(${target} STATIC ${sources})
    set_target_properties(${target} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/layers)
    set(scope PUBLIC)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()

  # The layer's include path holds nothing but a link to its own folder.
  set(include_path ${PROJECT_BINARY_DIR}/layers/${target})
  get_filename_component(parent ${include_path}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_path}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${include_path})

  foreach(used ${LAYER_USES})
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${folder} cannot use ${used}, which is not a layer below it.")
    endif()
    target_link_libraries(${target} ${scope} ${used})
  endforeach()
endfunction()

# embed_files(SOURCE PATTERN...) gives SOURCE the files that match; see base/embedded.h.
function(embed_files source)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  string(REPLACE / _ list ${source})
  set(list ${PROJECT_BINARY_DIR}/layers/${list}.s)
  set(directives "")
  foreach(file ${files})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${file})
    string(APPEND directives ".asciz \"${name}\"\n.incbin \"${file}\"\n.byte 0\n")
  endforeach()
  file(GENERATE OUTPUT ${list} CONTENT "${directives}")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${list};${files}"
                              COMPILE_DEFINITIONS "EMBEDDED_LIST=\"${list}\"")
endfunction()

add_layer(base USES libraries Threads::Threads)
target_link_libraries(base PUBLIC ${CMAKE_DL_LIBS} m)

add_layer(parser/records USES base)
add_layer(parser/input USES base)
target_link_libraries(parser_input PRIVATE ${ARCHIVE_LIBRARY} ${ARCHIVE_NEEDS})
add_layer(parser/repair USES parser_records)
add_layer(parser/scan USES parser_input parser_repair)

add_layer(model/values USES parser_records)
add_layer(model/api USES model_values)
add_layer(model/calls USES model_api)
add_layer(model/graph USES model_calls)
add_layer(model/patterns USES model_graph)
add_layer(model/computation USES model_patterns)
add_layer(model/sources USES model_computation parser_repair)
add_layer(model/job USES model_sources parser_scan)

add_layer(analysis/summary USES model_job)
add_layer(analysis/findings USES analysis_summary)
add_layer(analysis/diff USES analysis_summary)
add_layer(analysis/flow USES model_job)

# Without a CUDA toolkit the planner still uses the kernels' headers.
if(CUDNNLOG_HAS_CUDA)
  add_layer(kernels USES cuda_runtime)
  add_layer(kernels/reference USES kernels)
  target_compile_options(kernels_reference PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--threads=0>)
else()
  add_layer(kernels WITHOUT "\\.cu$")
  add_layer(kernels/reference USES kernels WITHOUT "\\.cu$")
endif()

add_layer(replay/data USES model_computation kernels)
add_layer(replay/saved USES model_job kernels_reference)
add_layer(replay/plan USES replay_data replay_saved)
add_layer(replay/reference USES replay_plan kernels_reference)
add_layer(replay/protocol USES replay_plan)
add_layer(replay/verdict USES replay_protocol analysis_summary kernels_reference)
add_layer(replay/actions USES replay_verdict replay_reference)
add_layer(replay/sweep USES replay_verdict)
add_layer(replay/cudnn USES replay_protocol)
add_layer(replay/supervisor USES replay_verdict)
add_layer(replay/search USES replay_supervisor analysis_flow)
add_layer(replay/pytorch USES replay_protocol)
add_layer(replay/export USES replay_actions)
# The text that exported programs carry.
embed_files(replay/export/sources.c kernels/generator.h kernels/pattern.h
            kernels/reference/*.[ch] replay/export/*.inc)

# This is compiled even where it is not linked, so that every build checks it.
add_library(worker_missing STATIC replay/worker/worker_missing.c)
target_link_libraries(worker_missing PUBLIC replay_supervisor)
target_compile_definitions(worker_missing PRIVATE "WHY_NO_CUDA=\"${WHY_NO_CUDA}\"")
if(CUDNNLOG_HAS_CUDA)
  add_layer(replay/device USES replay_protocol)
  add_layer(replay/checks USES replay_device replay_reference replay_verdict)
  if(CUPTI_INCLUDE_DIR)
    set(left_out "_missing\\.c$")
  else()
    set(left_out "(worker_missing|kernel_trace)\\.c$")
  endif()
  add_layer(replay/worker USES replay_actions replay_checks replay_cudnn replay_supervisor replay_sweep
            WITHOUT ${left_out})
  if(CUPTI_INCLUDE_DIR)
    target_include_directories(replay_worker SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR})
  endif()
else()
  add_layer(replay/worker USES replay_cudnn replay_supervisor WITHOUT "\\.c$")
  target_link_libraries(replay_worker INTERFACE worker_missing)
endif()

include(cmake/RecorderLibrary.cmake)
add_layer(record USES replay_plan)
add_dependencies(record recorder_library)
set_source_files_properties(
  record/preload.c PROPERTIES OBJECT_DEPENDS ${RECORDER_LIBRARY} COMPILE_DEFINITIONS
  "RECORDER_LIBRARY=\"${RECORDER_LIBRARY}\";RECORDER_HAS_KERNEL=$<BOOL:${CUDNNLOG_HAS_CUDA}>")

add_layer(report/formats USES analysis_summary)
embed_files(report/formats/html.c report/formats/*.css report/formats/*.js)
add_layer(report/summary USES report_formats analysis_findings)
add_layer(report/diff USES report_formats analysis_diff)
add_layer(report/calls USES report_formats analysis_flow)
add_layer(report/replay USES report_formats replay_search replay_sweep analysis_findings)
add_layer(report/page USES report_summary report_replay)

add_layer(cli USES record replay_reference replay_export replay_pytorch replay_worker report_calls report_diff
                   report_page WITHOUT "/main\\.c$")
set_source_files_properties(cli/notices.c PROPERTIES OBJECT_DEPENDS ${NOTICES}
                            COMPILE_DEFINITIONS "NOTICES=\"${NOTICES}\"")
target_compile_definitions(cli PUBLIC CUDNNLOG_VERSION="${PROJECT_VERSION}")

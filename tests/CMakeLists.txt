# What needs cuDNN's own headers or library is left out where they are not installed.
if(CUDNNLOG_HAS_CUDA)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR})
endif()
if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  file(GLOB case_sources CONFIGURE_DEPENDS programs/*.c)
  add_executable(cudnn_cases ${case_sources})
  target_include_directories(cudnn_cases SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_link_libraries(cudnn_cases PRIVATE ${CUDNN_LIBRARY} CUDA::cudart_static)
  # LD_LIBRARY_PATH has to be able to give it another cuDNN.
  target_link_options(cudnn_cases PRIVATE -Wl,--enable-new-dtags)
endif()

add_executable(round_trip tools/round_trip.c)
target_link_libraries(round_trip PRIVATE core)

# Joins the licences of cudnnlog and of what is compiled into it in one file, NOTICES. The program carries
# that file, so that it can be sent by itself.
set(CUDNNLOG_NOTICES "" CACHE PATH "A folder with the licence of each library that is linked statically")
set(NOTICES ${PROJECT_BINARY_DIR}/NOTICES.txt)
set(notices "")

# Takes the first file that matches a pattern.
function(add_notice name)
  foreach(pattern ${ARGN})
    file(GLOB files ${pattern})
    if(files)
      list(GET files 0 file)
      file(READ ${file} text)
      set(notices "${notices}==== ${name} ====\n\n${text}\n" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(STATUS "The licence of ${name} was not found. Add it before you pass this build on.")
endfunction()

add_notice(cudnnlog ${PROJECT_SOURCE_DIR}/LICENSE)
add_notice(jsmn /usr/share/doc/libjsmn-dev/copyright /usr/share/licenses/jsmn*/*)
add_notice(xxHash /usr/share/doc/libxxhash-dev/copyright /usr/share/licenses/xxhash*/*)
if(CUDNNLOG_NOTICES)
  file(GLOB names RELATIVE ${CUDNNLOG_NOTICES} ${CUDNNLOG_NOTICES}/*)
  foreach(name ${names})
    add_notice(${name} ${CUDNNLOG_NOTICES}/${name})
  endforeach()
else()
  add_notice(libarchive /usr/share/doc/libarchive-dev/copyright /usr/share/licenses/libarchive/*)
  if(CUDNNLOG_HAS_CUDA)
    foreach(part cuda_runtime nvtx)
      set(wheel nvidia_${part}-*.dist-info/licenses/*)
      add_notice("NVIDIA ${part}" ${CUDA_FOLDER}/../../${wheel} ${CUDA_FOLDER}/dist-info/${wheel}
                 ${CUDA_FOLDER}/EULA.txt /usr/share/doc/cuda-cudart-*/copyright)
    endforeach()
  endif()
endif()

# An unchanged file keeps its time, so that nothing is built again.
file(WRITE ${NOTICES}.new "${notices}")
configure_file(${NOTICES}.new ${NOTICES} COPYONLY)

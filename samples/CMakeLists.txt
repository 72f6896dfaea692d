add_executable(word_index word_index.cpp)
target_compile_options(word_index PRIVATE -g)
target_link_libraries(word_index PRIVATE Peakscope::capture)

add_executable(leaky_server leaky_server.cpp)

# nvcc is called directly, so that the rest of the project does not depend on its choice of host compiler.
if(TARGET peakscope_cuda AND CUDAToolkit_NVCC_EXECUTABLE)
  set(heat ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/heat)
  add_custom_command(OUTPUT ${heat}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -I${PROJECT_SOURCE_DIR}/capture/include
            ${CMAKE_CURRENT_SOURCE_DIR}/heat.cu -L${CMAKE_LIBRARY_OUTPUT_DIRECTORY} -lpeakscope
            -Xlinker -rpath=${CMAKE_LIBRARY_OUTPUT_DIRECTORY} -o ${heat}
    DEPENDS heat.cu peakscope_capture
    VERBATIM)
  add_custom_target(heat_sample ALL DEPENDS ${heat})
endif()

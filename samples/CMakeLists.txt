add_executable(word_index word_index.cpp)
target_compile_options(word_index PRIVATE -g)
target_link_libraries(word_index PRIVATE peakscope::capture)

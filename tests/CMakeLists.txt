find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources})
target_compile_definitions(unit_tests PRIVATE PEAKSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE peakscope_analyzer GTest::gmock_main)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

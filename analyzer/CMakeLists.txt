include(${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake)
find_path(DYGRAPHS_DIR dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)
find_file(DYGRAPHS_LICENCE copyright PATHS /usr/share/doc/libjs-dygraphs REQUIRED)
embed_text(${CMAKE_CURRENT_BINARY_DIR}/report_assets.hpp
  kDygraphJs ${DYGRAPHS_DIR}/dygraph.min.js
  kDygraphLicence ${DYGRAPHS_LICENCE}
  kDygraphCss ${DYGRAPHS_DIR}/dygraph.min.css
  kReportCss report/assets/report.css
  kPageJs report/assets/page.js
  kTimelineJs report/assets/timeline.js
  kOverlayJs report/assets/overlay.js
  kFlameJs report/assets/flame.js)

file(GLOB sources CONFIGURE_DEPENDS analysis/*.cpp convert/*.cpp present/*.cpp report/*.cpp runs/*.cpp text/*.cpp)
add_library(peakscope_analyzer STATIC ${sources})
target_include_directories(peakscope_analyzer SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(peakscope_analyzer PUBLIC PEAKSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(peakscope_analyzer PUBLIC peakscope_formats)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(peakscope ${sources})
target_link_libraries(peakscope PRIVATE peakscope_analyzer CLI11::CLI11)
add_dependencies(peakscope peakscope_heap)
if(TARGET peakscope_cuda)
  add_dependencies(peakscope peakscope_cuda)
endif()

find_package(Qt6 REQUIRED COMPONENTS Widgets PrintSupport)
find_package(QCustomPlotQt6 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(peakscope-gui ${sources})
target_link_libraries(peakscope-gui PRIVATE peakscope_analyzer QCustomPlotQt6::QCustomPlotQt6 Qt6::Widgets Qt6::PrintSupport)

# What is installed besides the capture libraries, and the .deb of it all.

install(TARGETS peakscope RUNTIME DESTINATION bin)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME peakscope)
install(FILES NOTICE.md DESTINATION share/doc/peakscope RENAME copyright)
if(SKBUILD)
  return()
endif()

install(FILES README.md CHANGELOG.md NOTICE.md DESTINATION share/doc/peakscope)
install(DIRECTORY docs DESTINATION share/doc/peakscope)
if(PEAKSCOPE_GUI)
  install(TARGETS peakscope-gui RUNTIME DESTINATION bin)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share)
  # Qt loads these at run time, so dpkg-shlibdeps cannot see them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME peakscope)
set(CPACK_PACKAGE_CONTACT Peakscope)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "where the memory and the time in a trace went")
set(CPACK_PACKAGE_DESCRIPTION
  "A command and a desktop app for PyTorch and Chrome traces, and a library\nthat captures C, C++ and CUDA programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)

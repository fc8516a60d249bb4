# The program, the launcher and the modules find each other by relative paths. So the layout is fixed, whatever
# GNUInstallDirs would choose, and the whole prefix may move.
include(CMakePackageConfigHelpers)

set(modules share/cmake/Interlock)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/${modules}/InterlockConfigVersion.cmake"
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

set_target_properties(interlock PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS interlock DESTINATION bin)
install(TARGETS interlock-launch DESTINATION libexec/interlock)
install(DIRECTORY modules/ DESTINATION ${modules} FILES_MATCHING PATTERN *.cmake PATTERN *.cmake.in)
install(FILES "${PROJECT_BINARY_DIR}/${modules}/InterlockConfigVersion.cmake" DESTINATION ${modules})
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/interlock)
# As in the checkout, so that the links between them hold.
install(DIRECTORY docs examples DESTINATION share/doc/interlock PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)

# Installs what `interlock completion <shell>` prints.
function(_interlock_install_completion shell destination)
  string(
    CONFIGURE [=[
      set(script "${CMAKE_INSTALL_PREFIX}/@destination@")
      message(STATUS "Installing: $ENV{DESTDIR}${script}")
      execute_process(COMMAND [[$<TARGET_FILE:interlock>]] completion @shell@
                      OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
      file(WRITE "$ENV{DESTDIR}${script}" "${text}")
      list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${script}")]=]
    code @ONLY)
  install(CODE "${code}")
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  install(SCRIPT cmake/apparmor/InstallProfile.cmake)
endif()

if(UNIX AND NOT CMAKE_CROSSCOMPILING)
  _interlock_install_completion(bash share/bash-completion/completions/interlock)
  _interlock_install_completion(fish share/fish/vendor_completions.d/interlock.fish)
  _interlock_install_completion(zsh share/zsh/vendor-completions/_interlock)
endif()

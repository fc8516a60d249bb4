# Installs the AppArmor profile. It names the program by its full path, which is known only while installing.
block(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
  set(program "${CMAKE_INSTALL_PREFIX}/bin/interlock")
  if(CMAKE_INSTALL_PREFIX MATCHES "/_CPack_Packages/[^/]+/DEB/[^/]+(.*)$")
    # CPack puts its staging folder before the prefix.
    set(program "${CMAKE_MATCH_1}/bin/interlock")
  elseif(CMAKE_INSTALL_PREFIX MATCHES "/_CPack_Packages/")
    # An archive may be unpacked anywhere.
    set(program /usr/local/bin/interlock)
  elseif("$ENV{DESTDIR}" STREQUAL "")
    # AppArmor sees a path with its links resolved.
    file(REAL_PATH "${program}" program)
  endif()
  # It also reads the path as a pattern.
  string(REGEX REPLACE [=[[][{}*?^"\]]=] [[\\\0]] program "${program}")

  set(profile "${CMAKE_INSTALL_PREFIX}/share/interlock/apparmor/interlock")
  message(STATUS "Installing: $ENV{DESTDIR}${profile}")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/interlock.in" "$ENV{DESTDIR}${profile}" @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${profile}")
endblock()

set(parts accounts call_watch channel file_mark file_owner files group_anchor handle lock_files lock_places lock_table
          machine machine_folders poller ports process process_identity process_search process_tree sandbox
          secure_random shell signals temp_store terminal)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND parts call_targets caller foreign_console private_network private_temp watched_calls)
  list(TRANSFORM parts APPEND -posix.cpp)
  _interlock_library(platform SOURCES channel.cpp ${parts} USES Threads::Threads)
  # The launcher is linked statically, and must not get the user database with the rest.
  set_source_files_properties(accounts-posix.cpp file_owner-posix.cpp lock_table-posix.cpp
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Windows" AND MINGW AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  list(APPEND parts append_file command_line narrow_paths pipe security spawn system)
  list(TRANSFORM parts APPEND -win32.cpp)
  # Boost.Asio needs mswsock and these definitions too.
  _interlock_library(
    platform
    SOURCES channel.cpp ${parts}
    USES Threads::Threads Boost::headers bcrypt iphlpapi mswsock ntdll userenv ws2_32)
  target_compile_definitions(interlock_platform PUBLIC _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI)
  set(widen _ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_) # See narrow_paths-win32.cpp
  target_link_options(interlock_platform INTERFACE "LINKER:--wrap=${widen}" "LINKER:-u,__wrap_${widen}")
  # Every program gets the manifest that makes UTF-8 its code page.
  target_sources(interlock_platform
                 INTERFACE "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${CMAKE_CURRENT_SOURCE_DIR}/program.rc>")
else()
  message(
    FATAL_ERROR
      "Interlock cannot keep its promises on ${CMAKE_SYSTEM_NAME} with ${CMAKE_CXX_COMPILER_ID}: it has platform "
      "layers only for Linux, and for 64-bit Windows with MinGW-w64. See docs/reference/platforms.md.")
endif()

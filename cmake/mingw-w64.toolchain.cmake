# Cross-builds for 64-bit Windows with Debian's MinGW-w64. `./dev windows` gathers the libraries in a folder
# and names it in CMAKE_FIND_ROOT_PATH.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)

# The -posix variant is the one that has std::thread.
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# A unity source has more sections than the ordinary object format can hold.
set(CMAKE_CXX_FLAGS_INIT -Wa,-mbig-obj)

# GNU's archiver and linker take many times longer over that many sections. This GCC ignores -fuse-ld.
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-static -fno-use-linker-plugin \"-specs=${CMAKE_CURRENT_LIST_DIR}/mingw-w64-lld.specs\"")

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

_interlock_library(platform SOURCES files-posix.cpp USES Threads::Threads)

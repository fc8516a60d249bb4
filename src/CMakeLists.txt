# Each folder uses only those above it.
add_subdirectory(platform)
add_subdirectory(base)
add_subdirectory(evidence)

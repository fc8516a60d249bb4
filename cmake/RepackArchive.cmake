# cpack runs this on the finished archive, which people unpack over ~/.local or, as root, over /usr/local.
# An entry for a folder would have tar reset that folder's owner and permissions, or replace a link that stands in its
# place. So the archive lists only files, and they are root's whoever built them.
file(GLOB_RECURSE files RELATIVE "${CPACK_TOPLEVEL_DIRECTORY}" "${CPACK_TEMPORARY_DIRECTORY}/*")
execute_process(
  COMMAND tar --create --gzip --file "${CPACK_PACKAGE_FILES}" --owner=root:0 --group=root:0 --mode=go=rX ${files}
  WORKING_DIRECTORY "${CPACK_TOPLEVEL_DIRECTORY}"
  COMMAND_ERROR_IS_FATAL ANY)

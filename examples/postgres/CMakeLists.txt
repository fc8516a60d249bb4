cmake_minimum_required(VERSION 3.25)
project(shop NONE)

find_package(Interlock REQUIRED)

# Debian keeps the server's programs out of PATH.
file(GLOB debian_folders /usr/lib/postgresql/*/bin)
find_program(INITDB initdb HINTS ${debian_folders} REQUIRED)
cmake_path(GET INITDB PARENT_PATH postgres_folder)

option(SHOP_ISOLATE "Give each run a private network instead of a port from the pool" OFF)
set(SHOP_PORT 25432 CACHE STRING "The port of every isolated test server")
set(SHOP_PORTS 25432..25447 CACHE STRING "The pool of loopback ports for the test servers")
string(RANDOM LENGTH 24 password)
set(connection PGHOST=127.0.0.1 PGUSER=shop PGDATABASE=postgres PGPASSWORD=${password})
set(psql "${postgres_folder}/psql" --no-psqlrc --quiet --set ON_ERROR_STOP=1)

if(SHOP_ISOLATE)
  # The server and its dependents share a sandbox, so every run can use the same port.
  interlock_enable(ISOLATE network temp)
  list(APPEND connection PGPORT=${SHOP_PORT})
  set(port host:port:${SHOP_PORT})
else()
  # Each run's server takes one port, and the server and its dependents read it from PGPORT.
  interlock_enable()
  interlock_add_resource(host:postgres-port ITEMS ${SHOP_PORTS} ENVIRONMENT PGPORT)
  set(port host:postgres-port)
endif()

# PostgreSQL opens its port before it takes queries, so READY_PORT would be too early.
interlock_add_service(
  postgres
  COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/server.sh" "${postgres_folder}"
  RESOURCES ${port}
  ENVIRONMENT ${connection}
  READY_OUTPUT "ready to accept connections")

interlock_add_tool(
  migrate
  COMMAND ${psql} --single-transaction --file "${CMAKE_CURRENT_SOURCE_DIR}/schema.sql"
  DEPENDS_ON postgres
  ENVIRONMENT ${connection}
  PARALLEL_SAFE)

foreach(suite IN ITEMS orders stock)
  interlock_add_suite(
    ${suite}
    COMMAND ${psql} --file "${CMAKE_CURRENT_SOURCE_DIR}/tests/${suite}.sql"
    DEPENDS_ON migrate
    ENVIRONMENT ${connection}
    PARALLEL_SAFE)
endforeach()

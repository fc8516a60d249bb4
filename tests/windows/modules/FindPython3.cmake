# Gives examples/two-checkouts the program that Python3_EXECUTABLE names, without asking whether it is Python.
add_executable(Python3::Interpreter IMPORTED)
set_target_properties(Python3::Interpreter PROPERTIES IMPORTED_LOCATION "${Python3_EXECUTABLE}")
set(Python3_FOUND TRUE)

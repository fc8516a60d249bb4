# Read by cmake-lint.
format:
  line_width: 120
lint:
  function_pattern: "[0-9a-z_]+"
  macro_pattern: "[0-9a-z_]+"
  max_arguments: 6
  disabled_codes:
    - C0103 # Variables take their case from their scope, which it guesses wrongly.
    - C0307 # Indentation: it does not know block(), and wants continuation lines laid out its own way.
    # It knows the signatures of CMake 3.10. CMake checks them itself.
    - E1120
    - E1121
    - E1126

# It starts before every other library, so it has no sanitizer, and the compiler may add no calls.
# dlopen() must end in a jump, which takes optimisation.
add_library(warpsan-loader SHARED open.c restart.c search.c system.c)
target_compile_options(warpsan-loader PRIVATE -O2 -fno-builtin -fno-sanitize=all)
target_link_libraries(warpsan-loader PRIVATE ${CMAKE_DL_LIBS})
target_link_options(warpsan-loader PRIVATE -fno-sanitize=all -Wl,-z,initfirst)
set_target_properties(warpsan-loader PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
add_dependencies(agent warpsan-loader)
install(TARGETS warpsan-loader LIBRARY DESTINATION lib/warpsan)

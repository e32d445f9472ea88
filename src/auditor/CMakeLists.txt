# The loader keeps an auditor apart from the program, where a C library would be loaded a second time
# and use up the program's room for thread-local variables. So it has none, and no sanitizer.
add_library(warpsan-audit SHARED auditor.c search.c system.c)
target_compile_options(warpsan-audit PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
target_link_options(warpsan-audit PRIVATE -nostdlib -fno-sanitize=all -Wl,-z,defs)
set_target_properties(warpsan-audit PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
add_dependencies(agent warpsan-audit)
install(TARGETS warpsan-audit LIBRARY DESTINATION lib/warpsan)

add_library(tune-parts STATIC print.c search.c)
target_link_libraries(tune-parts PUBLIC litmus-parts)

add_executable(tune main.c)
target_link_libraries(tune PRIVATE tune-parts)
set_target_properties(tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
install(TARGETS tune RUNTIME DESTINATION lib/warpsan)

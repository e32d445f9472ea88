file(GLOB REPLAY_SOURCES CONFIGURE_DEPENDS *.c)
add_executable(replay ${REPLAY_SOURCES})
target_link_libraries(replay PRIVATE litmus-parts)
# Without its own lines, no finding of a replayed launch can name one.
target_link_options(replay PRIVATE -Wl,--strip-debug)
set_target_properties(replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
install(TARGETS replay RUNTIME DESTINATION lib/warpsan)

/* How the launcher starts the replayer. */
#pragma once

enum {
    REPLAY_LIBRARY = 1, /* the driver's path or name */
    REPLAY_FOLDER,
    REPLAY_COMPARES, /* 1 if its status is to say whether memory ends as it did, else 0 */
    REPLAY_BLOCKS,   /* empty for all */
    REPLAY_WORDS
};

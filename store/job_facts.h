/* Words in the facts of a job that analysis relies on. Recordings keep them, so they stay. */
#pragma once

/* How the fact `command` begins if perfk attached to what was running. */
#define ATTACHED_TO_PIDS "pid "
#define ATTACHED_TO_CGROUP "cgroup "
#define ATTACHED_TO_NODE "the whole node"

/* How the fact `outcome` begins if the program went on after the recording. */
#define ENDED_BY_SIGNAL "perfk got"
#define ENDED_BY_AGENT "the agent stopped"
#define ENDED_BY_TIME_LIMIT "the time limit"
#define ENDED_BY_ROTATION "the next file took over"

/* Only the files of `record --rotate` have this fact: their name, less the time. */
#define SERIES_FACT "series"
/* With a uid after it, the name of the fact that holds that user's name. */
#define USER_FACT_PREFIX "user_"

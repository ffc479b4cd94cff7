/* A process that waits between its passes can't tell what for. If that is another process of the
 * job, such as a front end that is at work on each request, the user waits for it too. */
#pragma once

#include "collector/analysis/start/scene.h"

/* Follows the path through some of the gaps between a member's steady passes, and adds a finding if
 * it mostly lies in other processes. */
void between_judge(struct scene *scene, struct member *member);

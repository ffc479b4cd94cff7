/* Holds a fork back while another thread is inside the loader's or the unwinder's locks on our
 * behalf. The child would inherit them locked, and hang in its next dlopen or exception. */
#pragma once

/* The same stretch is also safe from cancellation. Returns what fork_guard_leave needs. */
int fork_guard_enter(void);
void fork_guard_leave(int entered);

/* The fork handlers: before, in the parent, and in the child. */
void fork_guard_close(void);
void fork_guard_reopen(void);
void fork_guard_reset(void);

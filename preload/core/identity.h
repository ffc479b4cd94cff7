#pragma once

/* Records who this process is: its command, host and rank. */
void identity_record(void);

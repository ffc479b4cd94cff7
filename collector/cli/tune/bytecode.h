/* Python goes by a source file's size and time to see whether bytecode is still good. Images often
 * have other times, or one time for all files. So a plan's bytecode goes by the source's hash
 * instead (PEP 552): it is used wherever the source is the same, and never where that differs. */
#pragma once

/* Changes the bytecode under a PYTHONPYCACHEPREFIX to that kind, and deletes any whose source has
 * gone or changed. */
void bytecode_tie_to_sources(const char *prefix);

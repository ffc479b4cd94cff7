/* What `accspy tune` and `accspy run` tell libaccspy-early.so, and what it tells them.
 *
 * That library does a program's first steps with the CUDA driver ahead of it, on a thread of its
 * own. While a program is tuned it only takes notes, a file for each process. Of those, tune makes
 * a recipe for each process in which an early start is safe. Both are lines of text:
 *
 *   process RANK/LOCAL-RANK COMMAND   begins a recipe; ranks are -1 if there are none
 *   driver VERSION FILE               start the driver, if it is this one
 *   await STAGE COUNT NAME            but not that stage until the variable has been set so often
 *   device ORDINAL NAME               make this device's primary context, if it is this model
 *   module OBJECT OFFSET OPTIONS FILE load the code at that place in the object with that id
 *   kernel NAME                       and this kernel of it
 *
 * Notes have a handle before the other words of a module or kernel, and also these lines:
 *
 *   other HANDLE                      code that can't be found again
 *   unsafe STAGE REASON               that stage must be left to the program
 *   unloads COUNT                     libraries unloaded before the next module
 *   file PATH                         a file that the process had mapped
 *
 * Recipes are a part of a plan, and so of its format. */
#pragma once

#define EARLY_LIBRARY "libaccspy-early.so"
#define EARLY_RECIPES_VARIABLE "ACCSPY_EARLY" /* the file of recipes */
#define EARLY_NOTES_VARIABLE "ACCSPY_NOTES"   /* the folder for notes */

/* In an `await` line, stands for a fork in place of a variable. */
#define EARLY_FORK "fork()"

enum stage { STAGE_DRIVER, STAGE_CONTEXT, STAGE_CODE, STAGE_COUNT };

static inline const char *stage_name(enum stage stage) {
    return stage == STAGE_DRIVER ? "driver" : stage == STAGE_CONTEXT ? "context" : "code";
}

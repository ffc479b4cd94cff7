# shellcheck shell=bash
# Bash completion for accspy. Commands, options and their values are read from the command's own
# help at the moment of asking, so they are always those of the accspy that is being typed.

_accspy_offer() {
    local word
    for word; do
        [[ $word != "$current"* || " ${COMPREPLY[*]} " == *" $word "* ]] || COMPREPLY+=("$word")
    done
}

# Prints each entry of the list of options on one line, as its names, a tab and its description.
# Options that only the usage names follow.
_accspy_options() {
    awk '
        /^$/ { past_usage = 1 }
        !past_usage { usage = usage " " $0 }
        /^   / && open { sub(/^ +/, ""); entries[count] = entries[count] " " $0; next }
        { open = match($0, /^  -[-a-zA-Z]+(, --[-a-z]+)?( [^ ]+)?/) }
        open { entries[++count] = substr($0, 3, RLENGTH - 2) "\t" substr($0, RLENGTH + 1) }
        END {
            for (i = 1; i <= count; i++) print entries[i]
            while (match(usage, /[[ ]--?[a-z][-a-z]*( [a-zA-Z][^] ]*)?/)) {
                print substr(usage, RSTART + 1, RLENGTH - 1) "\t"
                usage = substr(usage, RSTART + RLENGTH)
            }
        }' <<<"$1"
}

# Prints the values of an option: "--by shape", "--format a|b", the word in "--until TIME|ready", or a
# description that ends in "a, b (the default) or c". Fails if the option takes no value.
_accspy_values() {
    awk -F '\t' -v option="$2" '
        index(" " $1 " ", " " option " ") || index($1, option ",") == 1 {
            value = $1
            sub(/^.*[ ,]/, "", value)
            if (value ~ /^-/) next
            takes_value = 1
            sub(/^([A-Z]+\|)+/, "", value)
            if (value ~ /^[a-z]/) { gsub(/\|/, "\n", value); print value; next }
            list = $2
            gsub(/ \([^)]*\)/, "", list)
            sub(/^.*:/, "", list)
            if (list ~ /^ *[a-z_]+(, [a-z_]+)*,? or [a-z_]+$/) {
                sub(/^ +/, "", list)
                gsub(/,? or |, /, "\n", list)
                print list
            }
        }
        END { exit !takes_value }' <<<"$1"
}

# The program that a command such as record is to run starts at word $1.
_accspy_complete_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
}

# With no reply, Bash offers file names.
_accspy() {
    local program=${1/#\~\//$HOME/} current=${COMP_WORDS[COMP_CWORD]} help options values i plan=
    local -a words
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        mapfile -t words < <("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
        [[ $current != -* ]] || words=(--help --shim --version)
        _accspy_offer "${words[@]}"
        return
    fi
    help=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null) || return 0
    options=$(_accspy_options "$help")

    for ((i = 2; i <= COMP_CWORD; i++)); do
        if ((i < COMP_CWORD)) && [[ ${COMP_WORDS[i]} == -- ]]; then
            [[ $help != *" -- COMMAND"* ]] || _accspy_complete_program $((i + 1))
            return 0
        elif [[ ${COMP_WORDS[i]} != -* && ${COMP_WORDS[1]} == run && -z $plan ]]; then
            plan=seen
        elif [[ ${COMP_WORDS[i]} != -* ]]; then
            [[ $help == *" -- COMMAND"* ]] || continue
            _accspy_complete_program "$i"
            return 0
        elif ((i < COMP_CWORD)) && values=$(_accspy_values "$options" "${COMP_WORDS[i]}"); then
            # Bash makes a word of the sign in --format=json.
            [[ ${COMP_WORDS[++i]} != = ]] || ((i++))
            ((i >= COMP_CWORD)) || continue
            [[ $current != = ]] || current=
            mapfile -t words <<<"$values"
            [[ -z $values ]] || _accspy_offer "${words[@]}"
            return 0
        fi
    done
    if [[ $current == -* ]]; then
        mapfile -t words < <(cut -f 1 <<<"$options" | grep -oE -- '--[-a-z]+')
        _accspy_offer "${words[@]}" --help
    fi
}

complete -o default -o bashdefault -F _accspy accspy

# shellcheck shell=bash
# Completes perfk's commands, options and values, all of which it reads from perfk's own help.

# _perfk_listed HEADING: the names below that heading of the help, or after it on its line.
_perfk_listed() {
	sed -n -e "/^$1:\$/,/^\$/s/^  \([a-z][a-z0-9-]*\).*/\1/p" -e "s/,//g; s/^$1: //p" <<<"$help"
}

_perfk_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$typed")
}

# Sets `value` to what the help calls an option's value, and fails if it takes none.
_perfk_takes_value() {
	local line="^  (-[[:alpha:]], )?(--[a-z-]+)=([^ ]+)" text
	while IFS= read -r text; do
		[[ $text =~ $line ]] || continue
		value=${BASH_REMATCH[3]}
		[[ $1 == "${BASH_REMATCH[1]%, }" || $1 == "${BASH_REMATCH[2]}" ]] && return
	done <<<"$help"
	return 1
}

_perfk_value() {
	case $1 in
	-e | --experiment)
		local before=${typed%"${typed##*,}"}
		typed=${typed##*,}
		_perfk_offer -P "$before" -W "$(_perfk_listed Experiments)"
		;;
	-v | --view) _perfk_offer -W "$(_perfk_listed Views)" ;;
	--to) _perfk_offer -W "$(_perfk_listed Formats)" ;;
	--by | --format)
		# Their descriptions list the choices: "... a (the default), b or c ...".
		_perfk_offer -W "$(sed -n "s/ (the default)//; /^  $1=/p" <<<"$help" |
			grep -oE '([a-z]+, )*[a-z]+ or [a-z]+' | sed 's/,//g; s/ or / /')"
		;;
	--owner) _perfk_offer -u ;;
	*)
		case $value in
		FILE* | OUT | PAGE* | MODEL | DIR | NAME=EXPR) compopt -o default ;;
		*\|*) _perfk_offer -W "$(tr '|' '\n' <<<"$value" | grep '^[[:lower:]]')" ;;
		esac
		;;
	esac
}

# The recorded command begins at this word.
_perfk_recorded_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif (($1 == COMP_CWORD)) && [[ $typed != */* ]]; then
		_perfk_offer -c
	else
		compopt -o default
	fi
}

_perfk() {
	local perfk=${COMP_WORDS[0]/#\~\//$HOME/} typed=${2-} help value word option='' i
	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
		help=$("$perfk" --help 2>/dev/null)
		_perfk_offer -W "$(_perfk_listed Commands) $(_perfk_listed 'To record.*')"
		[[ $typed != -* ]] || _perfk_offer -W '--help --version'
		return
	fi
	help=$("$perfk" help "${COMP_WORDS[1]}" 2>/dev/null)

	# Bash makes words of "=" and ":", so they and what follows them belong to the word before.
	for ((i = 2; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == [=:] ]]; then
			option=${option:-unknown}
		elif [[ $option ]]; then
			((i == COMP_CWORD)) || option=
		elif [[ $word == -* && ($word != -- || $i == "$COMP_CWORD") ]]; then
			((i == COMP_CWORD)) || ! _perfk_takes_value "$word" || option=$word
		elif [[ $help == *'[--] COMMAND'* ]]; then
			[[ $word != -- ]] || ((i++))
			_perfk_recorded_command "$i"
			return
		fi
	done

	if [[ $option ]]; then
		_perfk_takes_value "$option" && _perfk_value "$option"
	elif [[ $typed == -* ]]; then
		_perfk_offer -W "$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
	else
		compopt -o default
	fi
}

complete -F _perfk perfk

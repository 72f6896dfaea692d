# Completion for peakscope. Commands, options and their choices are read from --help.

_peakscope() {
  local cur prev words cword
  _init_completion || return
  local index choices
  for ((index = 2; index < cword; index++)); do
    if [[ ${words[1]} == record && ${words[index]} == -- ]]; then
      _command_offset $((index + 1))
      return
    fi
  done
  if ((cword == 1)); then
    choices="--help --version $("$1" --help | sed -n '/^Subcommands/I,/^Examples/s/^  \([a-z]\+\)  .*/\1/p')"
  elif [[ $cur == -* ]]; then
    choices=$("$1" "${words[1]}" --help 2>/dev/null | grep -E '^ +-' | grep -oE -- '--[a-z-]+')
  elif [[ $prev =~ ^--[a-z-]+$ ]]; then
    choices=$("$1" "${words[1]}" --help 2>/dev/null | sed -nE "s/^ +$prev ([a-z]+(\|[a-z]+)+).*/\1/p" | tr '|' ' ')
  fi
  if [[ $choices ]]; then mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur"); else _filedir; fi
}
complete -F _peakscope peakscope

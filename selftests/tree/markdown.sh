# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016 # backquotes are Markdown's
# Sourced after tap.sh: reading the documents, in the source tree or where they are installed.

prose() {
	sed '/^```/,/^```/d' "$1"
}

# As GitHub makes them from the headings
anchors() {
	prose "$1" | sed -En 's/^#+ //p' | sed 's/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/'
}

# none WHAT: fails if anything comes on stdin.
none() {
	! grep . || fail "$1"
}

# broken_links PAGE...
broken_links() {
	local page link target
	for page; do
		while read -r link; do
			target=$(dirname "$page")/${link%%#*}
			[[ $link != '#'* ]] || target=$page
			[[ -e $target ]] && { [[ $link != *'#'* ]] || anchors "$target" | grep -qxF "${link#*#}"; } ||
				echo "$page: $link"
		done < <(prose "$page" | grep -oP '\]\((?!https?:)\K[^)]+')
	done
}

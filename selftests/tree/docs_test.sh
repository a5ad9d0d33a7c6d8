#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The manual against the product: links, routines, variables and messages.
# shellcheck disable=SC2016,SC2317 # backquotes are Markdown's; check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/tree/markdown.sh
. "$SRC/selftests/tree/markdown.sh"
cd "$SRC" || exit 1
export LC_ALL=C

PAGES=(README.md CHANGELOG.md CONTRIBUTING.md docs/*.md)

links_resolve() {
	broken_links "${PAGES[@]}" | none "those links lead nowhere"
}

readme_lists_the_pages() {
	local page
	for page in docs/*.md; do
		grep -qF "]($page)" README.md || fail "README.md does not link $page"
	done
}

# Each family of docs/extensions.md as a regular expression, with no alternatives left in it.
families() {
	local family types='(u?int(8|16|32|64)?|u?long|u?longlong|longdouble|u?short|[us]?char|float|double'
	types+='|size|ptrdiff|complex[fd])'
	grep -oP '`\Kshmemx_[\w{},\[\]]+(?<!_t)(?=`)' docs/extensions.md | sed -E 's/\[(\w+)\]/{\1,}/g' |
		while read -r family; do
			eval "printf '%s\n' $family"
		done |
		sed -E "s/TYPE/$types/; s/REAL/(HALF|float|double)/; s/HALF/(half|bfloat16)/
			s/KIND/reduce(scatterv?|_root)?/; s/MOVE/(broadcast|f?collect|alltoall[sv]?|allgatherv|gather|scatter)/
			s/OP/(and|or|xor|max|min|sum|prod)/"
}

extensions_are_listed() {
	local family
	nm -D --defined-only "$BUILD/lib/libshmemdev.so.1" | grep -oP ' \Kshmemx_\w+' >"$TMP/exported"
	families >"$TMP/families"
	grep -Evxf "$TMP/families" "$TMP/exported" | none "docs/extensions.md lacks those"
	while read -r family; do
		grep -Eqx "$family" "$TMP/exported" || fail "the library has no $family"
	done <"$TMP/families"
}

variables_are_listed() {
	{
		grep -rohP '(X\(\w+, |_VARIABLE |TAKEN |set_number\(|[gs]etenv\()"\K(SHMEM|OSHRUN)\w+' libshmemdev tools
		grep -ohP '\bSHMEMDEV_[A-Z]+' tools/oshcc/oshcc.sh
	} | sort -u >"$TMP/used"
	grep -P '^\| `[A-Z]+_' docs/variables.md | cut -d'|' -f2 | grep -oP '\w+' | sort -u >"$TMP/listed"
	diff "$TMP/used" "$TMP/listed"
}

# With their defaults and ranges
settings_are_listed() {
	"$BUILD/selftests/lib/unit_tuning" table >"$TMP/table"
	[[ -s $TMP/table ]] || fail "the library has no settings"
	sed -n '/^### The settings/,/^### /p' docs/tuning.md | grep '^| `' | cut -d'|' -f2-4 |
		sed 's/`//g; s/ $//' | diff "$TMP/table" -
}

# What the first column quotes must stand in some string of the sources.
messages_are_real() {
	local message
	sed -n '/^## Building/,/^## Hangs/p' docs/troubleshooting.md | grep '^|' | cut -d'|' -f2 |
		grep -oP '`[^`]+`' | tr -d '`' >"$TMP/messages"
	[[ -s $TMP/messages ]] || fail "no message was found"
	while read -r message; do
		grep -rqF --include='*.[ch]' -- "$message" libshmemdev tools || fail "nothing says: $message"
	done <"$TMP/messages"
}

check "links and anchors resolve" links_resolve
check "the README links every page" readme_lists_the_pages
check "the extensions listed are those exported" extensions_are_listed
check "the variables listed are those used" variables_are_listed
check "the settings listed are those of the library" settings_are_listed
check "troubleshooting quotes real messages" messages_are_real
finish
